#include <array>
#include <atomic>
#include <new>
#include <optional>
#include <utility>

#include <takt/takt.h>

#include "library/public_report.h"
#include "mc/assembler.h"
#include "session/profile_file.h"
#include "session/session.h"
#include "support/error.h"
#include "support/text.h"

namespace takt {
namespace {

template <typename Work>
auto as_result(const Work& work) -> Result<decltype(work())> {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const Error& error) {
    return Failure{printable(error.what(), true), error.kind() == Error::Kind::usage};
  } catch (const std::exception& error) {
    return Failure{printable(error.what(), true)};
  }
}

void add_doubts(const Diagnostics& warnings, Estimate& estimate) {
  for (const Diagnostic& warning : warnings) {
    estimate.warnings.push_back(estimate.diagnostics.emplace_back(public_diagnostic(warning)).text);
  }
}

std::optional<Engine> engine_of(Analyzer::Settings::Method method) {
  switch (method) {
    case Analyzer::Settings::Method::bounds: return Engine::bounds;
    case Analyzer::Settings::Method::simulate: return Engine::simulate;
    default: return std::nullopt;
  }
}

session::PredictionRequest prediction_request(std::string_view cpu,
                                              const Analyzer::Settings& settings) {
  session::PredictionRequest request{{std::string(cpu), settings.model},
                                     engine_of(settings.engine)};
  Assumptions& assumptions = request.assumptions;
  if (settings.decoders_only) assumptions.front_end = FrontEndMode::decoders;
  assumptions.even_ports = settings.even_ports;
  assumptions.conditions = conditions_with_alias(settings.bases_alias);
  place_data(settings.data, settings.huge_pages, assumptions.conditions);
  if (settings.trips != 0) session::assume_trips(settings.trips, assumptions.conditions);
  return request;
}

Estimate estimate_of(const Region& region, session::Worker& worker) {
  const BlockResult result = worker.predict();
  Estimate estimate{.name = printable(region.name),
                    .cycles = result.prediction.cycles,
                    .bottleneck = bottleneck_name(result.prediction.bottleneck),
                    .bounds = public_bounds(result.prediction.bounds),
                    .instructions = region.block.instructions.size(),
                    .is_fully_modelled = result.is_fully_modelled};
  add_doubts(result.warnings, estimate);
  return estimate;
}

session::InputRequest input_request(std::string path, std::optional<std::string> contents,
                                    const Analyzer::Query& query) {
  session::InputRequest request{std::move(path), std::move(contents), {}, query.source_folders};
  InputOptions& options = request.options;
  options.listing.include_folders = query.include_folders;
  options.listing.skip_bad_lines = query.skip_bad_lines;
  options.raw = query.raw;
  options.compiler_flags = query.compiler_flags;
  options.lines = query.lines;
  options.function = query.function;
  options.address = query.address;
  options.jobs = query.jobs;
  options.listing.syntax = session::syntax_named(query.syntax);
  return request;
}

Report report_on(const session::Session& session, const Analyzer::Query& query) {
  Report report = public_report(session.cpu(), session.engine(), session.warnings());
  session::Parts parts = query.summary ? session::Parts::summary() : session::Parts();
  parts.outer_nests = true;
  session.analyze(
      parts,
      [&](std::size_t, const RegionResult& result) {
        if (query.should_stop && query.should_stop()) fail("stopped as the caller asked");
        return std::pair(result.role, query.summary ? public_summary(result.explanation.summary)
                                                    : public_region(result, session.cpu()));
      },
      [&](std::pair<RegionResult::Role, Report::Region>&& done) {
        auto& [role, region] = done;
        if (role != RegionResult::Role::region) {
          (role == RegionResult::Role::function ? report.functions : report.outer_loops)
              .push_back(std::move(region));
        } else {
          query.on_region ? query.on_region(std::move(region))
                          : report.regions.push_back(std::move(region));
        }
      });
  return report;
}

}  // namespace

// Keeps as many workers as there have been calls at once. It has no lock, which a fork of the
// host could leave held.
class Analyzer::Workers {
 public:
  struct Equipped {
    session::Worker worker;
    mc::KeptAssemblers assemblers;

    session::InputRequest input(std::string_view contents, const Query& query) {
      session::InputRequest request = input_request("<input>", std::string(contents), query);
      request.options.listing.assemblers = &assemblers;
      return request;
    }
  };

  Workers(const session::PredictionRequest& request, Isa isa) : pattern(request, isa) {
    for (const Diagnostic& warning : pattern.cpu().warnings) {
      warnings.push_back(public_diagnostic(warning).text);
    }
  }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() {
    for (const std::atomic<Equipped*>& slot : idle_) delete slot.load();
  }

  // Bad code is usual in a search, so it does not cost the worker and what that has learnt.
  template <typename Work>
  auto with_one(const Work& work) {
    std::unique_ptr<Equipped> one = take();
    auto result = as_result([&] { return work(*one); });
    Equipped* spare = one.release();
    for (std::size_t slot = 0; slot < idle_.size() && spare != nullptr; ++slot) {
      if (idle_[slot] == nullptr) spare = idle_[slot].exchange(spare);
    }
    delete spare;
    return result;
  }

  Report report(const session::InputRequest& input, const Query& query) const {
    session::Session session(input, pattern.clone());
    if (!query.profile.empty()) session.observe(session::load_profile(query.profile));
    return report_on(session, query);
  }

  const session::Worker pattern;
  std::vector<std::string> warnings;

 private:
  std::unique_ptr<Equipped> take() {
    for (std::atomic<Equipped*>& slot : idle_) {
      if (slot == nullptr) continue;
      if (Equipped* const one = slot.exchange(nullptr)) return std::unique_ptr<Equipped>(one);
    }
    return std::make_unique<Equipped>(pattern.clone());
  }

  std::array<std::atomic<Equipped*>, 1024> idle_{};
};

Result<Analyzer> Analyzer::create(std::string_view cpu) { return create(cpu, {}); }

Result<Analyzer> Analyzer::create(std::string_view cpu, const Settings& settings) {
  return as_result([&] {
    const session::PredictionRequest request = prediction_request(cpu, settings);
    const std::string isa = settings.x86_32 ? "x86-32" : settings.isa;
    return Analyzer(std::make_shared<Workers>(
        request, isa.empty() ? session::bare_isa(request.choice) : session::isa_named(isa)));
  });
}

std::vector<std::string> Analyzer::cpus() { return session::known_cpus(); }

const std::string& Analyzer::cpu() const { return workers_->pattern.cpu().name; }

const std::vector<std::string>& Analyzer::warnings() const { return workers_->warnings; }

Result<Estimate> Analyzer::predict_bytes(const std::uint8_t* code, std::size_t size) const {
  return workers_->with_one([&](Workers::Equipped& one) {
    return estimate_of(one.worker.load({code, size}, Detail::brief), one.worker);
  });
}

Result<Estimate> Analyzer::predict_text(std::string_view assembly) const {
  const Result<std::vector<Estimate>> all = predict_regions(assembly);
  if (!all) return all.failure();
  if (all->size() == 1) return all->front();
  return Failure{fmt::format("the text has {} regions: use predict_regions()", all->size())};
}

Result<std::vector<Estimate>> Analyzer::predict_regions(std::string_view contents) const {
  return workers_->with_one([&](Workers::Equipped& one) {
    session::Worker& worker = one.worker;
    const Input input = session::open_input_for(worker, one.input(contents, {}));
    std::vector<Estimate> estimates;
    for (std::size_t index = 0; index < input.region_count(); ++index) {
      estimates.push_back(estimate_of(worker.load(input, index), worker));
      add_doubts(input.warnings(), estimates.back());
    }
    return estimates;
  });
}

Result<Report::Region> Analyzer::analyze_bytes(const std::uint8_t* code, std::size_t size) const {
  return workers_->with_one([&](Workers::Equipped& one) {
    one.worker.load({code, size});
    return public_region(one.worker.analyze({}), one.worker.cpu());
  });
}

Result<Report> Analyzer::analyze_contents(std::string_view contents) const {
  return analyze_contents(contents, {});
}

Result<Report> Analyzer::analyze_contents(std::string_view contents, const Query& query) const {
  return workers_->with_one(
      [&](Workers::Equipped& one) { return workers_->report(one.input(contents, query), query); });
}

Result<Report> Analyzer::analyze_file(const std::string& path) const {
  return analyze_file(path, {});
}

Result<Report> Analyzer::analyze_file(const std::string& path, const Query& query) const {
  return as_result([&] { return workers_->report(input_request(path, {}, query), query); });
}

}  // namespace takt
