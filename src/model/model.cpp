#include "model/model.h"

#include <algorithm>
#include <forward_list>
#include <unordered_map>
#include <utility>
#include <vector>

#include "model/correction.h"
#include "model/definition.h"

namespace takt {

struct Model::Cache {
  // An opcode's timing varies only with its traits, its elements and its scheduling class.
  struct Form {
    Traits traits;
    std::uint64_t numbers = 0;       // The rest; never 0 for one that is known.
    const Timing* timing = nullptr;  // Absent if it lacks a class that it needs.
  };

  struct Opcode : OpcodeFacts {
    using OpcodeFacts::OpcodeFacts;
    std::forward_list<Timing> timings;
  };

  // Finds it, or the empty slot for it.
  Form& slot_of(Traits traits, std::uint64_t numbers) {
    constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
    for (std::size_t index = (traits.bits() * odd + numbers) * odd >> 40;; ++index) {
      Form& form = forms[index & mask];
      if ((form.numbers == numbers && form.traits == traits) || form.numbers == 0) return form;
    }
  }

  const Timing* find(const Definition& definition, const Instruction& instruction,
                     std::uint32_t class_plus_one) {
    const std::uint64_t numbers = (std::uint64_t{instruction.timed_opcode} << 32) +
                                  (class_plus_one << 9) + instruction.elements.bytes * 2 + 1;
    const Form& form = slot_of(instruction.traits, numbers);
    if (form.numbers != 0) [[likely]]
      return form.timing;
    return add(definition, instruction, numbers, class_plus_one != 0);
  }

  [[gnu::noinline]] const Timing* add(const Definition& definition, const Instruction& instruction,
                                      std::uint64_t numbers, bool has_class) {
    const Timing* timing = nullptr;
    if (has_class || !definition.table->has_variants(instruction.timed_opcode)) {
      for (const Rule& rule : std::span(definition.rules).subspan(filters.size())) {
        filters.emplace_back(rule.selector.opcodes);
      }
      Opcode& opcode =
          opcodes.try_emplace(instruction.timed_opcode, definition, instruction, filters)
              .first->second;
      // Most of an opcode's forms cost the same, and one timing for them all stays in the cache.
      Timing found = corrected_timing(definition, opcode, instruction);
      const auto same = std::ranges::find(opcode.timings, found);
      timing =
          same != opcode.timings.end() ? &*same : &opcode.timings.emplace_front(std::move(found));
    }
    if (4 * ++form_count > forms.size()) {
      mask = 4 * forms.size() - 1;
      for (const Form& form : std::exchange(forms, std::vector<Form>(mask + 1))) {
        if (form.numbers != 0) slot_of(form.traits, form.numbers) = form;
      }
    }
    slot_of(instruction.traits, numbers) = {instruction.traits, numbers, timing};
    return timing;
  }

  std::size_t mask = 63;
  std::vector<Form> forms = std::vector<Form>(mask + 1);  // A hash table.
  std::size_t form_count = 0;
  std::unordered_map<std::uint32_t, Opcode> opcodes;
  std::vector<OpeningFilter> filters;  // By rule.
  std::shared_ptr<void> attachment;
};

Model::Model(std::shared_ptr<const Definition> definition)
    : definition_(std::move(definition)), cache_(std::make_unique<Cache>()) {}
Model::Model(const Model& other) : Model(other.definition_) {}
Model::Model(Model&& other) noexcept = default;
Model::~Model() = default;

Model& Model::operator=(Model other) noexcept {
  std::swap(definition_, other.definition_);
  std::swap(cache_, other.cache_);
  return *this;
}

const Cpu& Model::cpu() const { return definition_->cpu; }

const Timing& Model::timing(const Instruction& instruction, Isa /*isa*/) {
  if (const Timing* timing = cache_->find(*definition_, instruction, 0)) return *timing;
  const std::uint32_t variant = definition_->table->scheduling_class(instruction);
  return *cache_->find(*definition_, instruction, variant + 1);
}

std::shared_ptr<void>& Model::attachment() { return cache_->attachment; }

}  // namespace takt
