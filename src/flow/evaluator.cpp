#include "flow/evaluator.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace takt {
namespace {

const Write* integer_result(const Instruction& instruction) {
  const auto found = std::ranges::find_if(instruction.writes, [](const Write& write) {
    return write.role == Write::Role::result && write.reg.file == RegisterFile::integer;
  });
  return found == instruction.writes.end() ? nullptr : &*found;
}

// The k for which `value` is near k * `unit`, or 0.
std::int64_t multiple_of(std::int64_t value, std::uint64_t unit) {
  constexpr double largest = 1 << 16;
  const auto signed_unit = static_cast<std::int64_t>(unit);
  if (constant_step(signed_unit)) return 0;
  const double ratio = static_cast<double>(value) / static_cast<double>(signed_unit);
  if (std::abs(ratio) > largest) return 0;
  const std::int64_t k = std::llround(ratio);
  const auto rest = static_cast<std::int64_t>(value - k * unit);
  return rest > -made_up_alignment / 2 && rest < made_up_alignment / 2 ? k : 0;
}

}  // namespace

void Evaluator::restart() {
  values_.restart(false);
  phase_ = Phase::leads_in;
  iteration_ = 0;
  derived_.clear();
  for (Input& input : inputs_) input.address = 0;
  for (auto& [instruction, site] : sites_) site.address = 0;
  for (std::uint8_t number = 0; seeks_counts_ && number < Register::per_file; ++number) {
    const Register reg{RegisterFile::integer, number, 8};
    if (inputs_.size() == number) inputs_.push_back({.reg = reg});
    if (const auto given = meet(number, values_.value(reg))) values_.set(reg, *given);
  }
}

// It is loaded from a place that moves, and the input that it is counted from only once.
bool Evaluator::is_chained(const Input& input) const {
  if (!input.is_given || !input.base || inputs_[*input.base].iteration != 0) return false;
  const auto site = sites_.find(input.site);
  return site != sites_.end() && site->second.moves;
}

bool Evaluator::chains_counts() const {
  return std::ranges::any_of(inputs_, [&](const Input& input) {
    return input.is_given && input.iteration != 0 && input.base &&
           inputs_[*input.base].iteration == 0;
  });
}

// Gives what the input holds in place of `found`, if it was given a count.
std::optional<Value> Evaluator::meet(std::size_t index, Value found) {
  Input& input = inputs_[index];
  const std::uint64_t last = std::exchange(input.bits, found.bits);
  input.iteration = iteration_;
  if (!input.is_given) return std::nullopt;
  const bool goes_on = iteration_ > 1 && is_chained(input);
  input.bits = input.count + (goes_on ? last : input.base ? inputs_[*input.base].bits : 0);
  const unsigned known = input.base ? 0 : Value::guessed;
  return Value{input.bits, Value::supposed}.with(found.marks & ~known);
}

// Tells whether it loads data, which is what comes from a place that moves.
bool Evaluator::prepare_load(const Instruction& instruction, const MemoryAccess& access,
                             bool loads_vary) {
  constexpr std::size_t most_inputs = 512;
  if (access.address.base.id() == isa_->stack_pointer.id() && instruction.has(Trait::stack)) {
    return false;
  }
  const Value address = values_.address_of(access);
  const auto [entry, is_new] = sites_.try_emplace(&instruction);
  Site& site = entry->second;
  const Register base = access.address.base;
  const bool is_local = base.id() == isa_->stack_pointer.id() && !access.address.index;
  if (phase_ != Phase::leads_in && !is_local) {
    site.moves |= (site.address != 0 && site.address != address.bits) || (loads_vary && base) ||
                  address.has(Value::loaded) || address.has(Value::recurrence);
    site.address = address.bits;
  }
  if (is_new && seeks_counts_ && !instruction.has(Trait::vector) && inputs_.size() < most_inputs) {
    const Write* first = instruction.has(Trait::transfer) ? integer_result(instruction) : nullptr;
    const bool is_pair = first != nullptr && access.bytes == 2 * first->reg.bytes;
    for (int word = 0; word <= (is_pair ? 1 : 0); ++word) {
      site.inputs.push_back(inputs_.size());
      inputs_.push_back({.site = &instruction, .offset = word * access.bytes / 2});
    }
  }
  for (const std::size_t index : site.inputs) {
    Input& input = inputs_[index];
    const std::uint64_t place = address.bits + input.offset;
    // The code may count down what it was given.
    if (std::exchange(input.address, place) == place && input.iteration == iteration_) continue;
    const Value found = values_.load(place, site.moves);
    input.is_written = found.bits != Interpreter::made_up(place);
    if (const auto given = meet(index, found)) values_.store(place, *given);
  }
  return site.moves;
}

void Evaluator::skip_callee(const Instruction& call) {
  const unsigned marks = Value::guessed | (phase_ == Phase::leads_in ? 0 : Value::loaded);
  const RegisterMasks& results = isa_->calls.results;
  bool is_first = seeks_counts_;
  const int numbers = std::bit_width(results.integer | results.vector | results.floating);
  for (int number = 0; number < numbers; ++number) {
    for (const RegisterFile file :
         {RegisterFile::integer, RegisterFile::vector, RegisterFile::floating}) {
      const Register reg{file, static_cast<std::uint8_t>(number), 8};
      if (!results.has(reg)) continue;
      Value result =
          Value{Interpreter::made_up(call.address + values_.value(reg).bits)}.with(marks);
      if (file == RegisterFile::integer && std::exchange(is_first, false)) {
        const auto [known, is_unmet] = results_.try_emplace(&call, inputs_.size());
        if (is_unmet) inputs_.push_back({.site = &call});
        result = meet(known->second, result).value_or(result);
      }
      values_.set(reg, result);
    }
  }
  values_.forget_flags();
}

bool Evaluator::execute(const Instruction& instruction, bool loads_vary) {
  constexpr std::size_t most_derived = 1024;
  bool loads_data = false;
  for (const MemoryAccess& access : instruction.accesses) {
    if (access.loads) loads_data |= prepare_load(instruction, access, loads_vary);
  }
  const bool is_data = instruction.flow != Flow::next &&
                       values_.hash_of_inputs(instruction, loads_data).has(Value::loaded);
  const Write* write = integer_result(instruction);
  std::optional<std::uint64_t> from;  // Its one input that the code does not fix.
  if (seeks_counts_ && write != nullptr && phase_ != Phase::runs &&
      !instruction.has(Trait::vector) && instruction.input(1).kind != Argument::Kind::none &&
      derived_.size() < most_derived) {
    const Value a = values_.input(instruction, 0);
    const Value b = values_.input(instruction, 1);
    if (a.is_fixed() != b.is_fixed()) from = a.is_fixed() ? b.bits : a.bits;
  }
  if (values_.execute(instruction, loads_data) || write == nullptr) return is_data;
  if (phase_ != Phase::leads_in) values_.mark(write->reg, Value::masked);
  if (from) {
    derived_.push_back({values_.value(write->reg).bits, *from,
                        instruction.operation == Operation::shift_right &&
                            Arithmetic(instruction).bytes == isa_->pointer_bytes});
  }
  return is_data;
}

void Evaluator::execute_alone(const Instruction& instruction) {
  if (seeks_counts_ || phase_ != Phase::leads_in) {
    execute(instruction);
  } else {
    values_.execute(instruction, false);
  }
  if (is_call(instruction.flow)) skip_callee(instruction);
}

bool Evaluator::give_count(std::int64_t difference, const Count& count) {
  constexpr int deepest = 8;
  const Derived* first_step = nullptr;
  for (int depth = 0; depth < deepest; ++depth) {
    const auto derived = std::ranges::find_if(
        derived_, [&](const Derived& one) { return multiple_of(difference, one.bits) != 0; });
    if (derived == derived_.end()) return give(difference, count, first_step);
    first_step = &*derived;
    difference = static_cast<std::int64_t>(derived->from);
  }
  return false;
}

// A count is one input, or the distance between two, as from a range's begin to its end.
bool Evaluator::give(std::int64_t difference, const Count& count, const Derived* first_step) {
  constexpr std::size_t most_paired = 96;
  const auto settle = [&](std::size_t index, std::optional<std::size_t> base, std::uint64_t unit) {
    const std::int64_t k = multiple_of(difference, unit);
    Input& input = inputs_[index];
    if (k == 0 || input.is_given || input.is_written ||
        (base && inputs_[*base].is_given && !inputs_[*base].base)) {
      return false;
    }
    const auto rest = static_cast<std::int64_t>(difference - k * unit);
    const bool in_bytes = base && first_step != nullptr && first_step->scales_down && rest != -1;
    const std::int64_t size =
        count.elements * (in_bytes ? count.element_bytes : 1) * (base && k < 0 ? -1 : 1);
    input.count = first_step != nullptr ? size : (count.difference - rest) / k;
    input.base = base;
    return input.is_given = true;
  };
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].is_written) continue;
    if (multiple_of(difference, inputs_[i].bits) != 0) return settle(i, {}, inputs_[i].bits);
  }
  for (std::size_t later = 1; later < std::min(inputs_.size(), most_paired); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (settle(later, earlier, inputs_[later].bits - inputs_[earlier].bits)) return true;
    }
  }
  return false;
}

}  // namespace takt
