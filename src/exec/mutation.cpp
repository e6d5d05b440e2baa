#include "exec/mutation.h"

#include <algorithm>

namespace skerry::exec {
namespace {

class RowMutation : public Mutation {
 public:
  RowMutation(WriteContext& writes, MutationSpec spec)
      : writes_(writes),
        spec_(std::move(spec)),
        table_(*spec_.table),
        writer_(writes.writer_for(table_)),
        rereads_(writer_.has_side_effects(spec_.policy)),
        old_(table_.columns.size() + 1),
        row_(old_.size()) {}

 protected:
  /// `write(index)` handles one row of the input's batch, and says whether that counts as a change.
  template <typename Write>
  void for_each_row(int64_t& changes, const Write& write) {
    spec_.input.source->open();
    while (const size_t size = spec_.input.source->next(kBatchRows)) {
      for (size_t index = 0; index < size; ++index) {
        writes_.context.interruption.check();
        arena_.clear();
        changes += write(index) ? 1 : 0;
        writes_.transaction.make_room();
      }
    }
  }

  /// False if an earlier row's side effects have removed this one.
  bool load_old(size_t index) {
    for (size_t i = 0; i < spec_.old_positions.size(); ++i)
      old_[spec_.old_positions[i]] = (*spec_.input.columns[i])[index];
    if (table_.rowid_alias) old_[*table_.rowid_alias] = old_.back();
    return !rereads_ || writer_.fetch(old_.back().integer(), old_, arena_);
  }

  void load_new(size_t index) {
    const ColumnSpan columns = ColumnSpan(spec_.input.columns).subspan(spec_.old_positions.size());
    for (size_t i = 0; i < columns.size(); ++i) row_[spec_.new_positions[i]] = (*columns[i])[index];
  }

  WriteContext& writes_;
  MutationSpec spec_;
  const catalog::Table& table_;
  TableWriter& writer_;
  bool rereads_;
  Row old_;
  Row row_;
  Arena arena_;
};

class Insert final : public RowMutation {
 public:
  Insert(WriteContext& writes, MutationSpec spec) : RowMutation(writes, std::move(spec)) {
    for (size_t position = 0; position < table_.columns.size(); ++position) {
      if (!table_.is_rowid(position) && std::ranges::count(spec_.new_positions, position) == 0)
        omitted_.push_back(position);
    }
  }

  void run(int64_t& changes) override {
    if (!table_.is_autoincrement) {
      std::optional<int64_t> no_floor;
      insert_all(changes, no_floor);
      return;
    }
    const Sequence sequence(writes_.transaction, writes_.schema, table_);
    PendingSequences& pending = *writes_.pending_sequences;
    const auto earlier = pending.find(table_.name);
    std::optional<int64_t> largest =
        std::max(sequence.value(), earlier != pending.end() ? earlier->second : INT64_MIN);
    const auto store = [&] {
      if (writes_.transaction.is_concurrent()) {
        pending[table_.name] = *largest;
      } else {
        Sequence(writes_.transaction, writes_.schema, table_).raise_to(*largest);
      }
    };
    try {
      insert_all(changes, largest);
    } catch (const Error&) {
      if (writes_.failure == sql::OnConflict::Fail) store();
      throw;
    }
    if (writes_.immediate_violations <= 0) store();
  }

 private:
  void insert_all(int64_t& changes, std::optional<int64_t>& floor) {
    for_each_row(changes, [&](size_t index) {
      row_.back() = {};
      for (const size_t position : omitted_) row_[position] = writer_.default_value(position);
      load_new(index);
      const bool is_inserted = writer_.insert(row_, spec_.policy, floor, arena_);
      if (floor) floor = std::max(*floor, row_.back().integer());
      if (is_inserted) writes_.context.session.last_insert_rowid = row_.back().integer();
      return is_inserted;
    });
  }

  std::vector<size_t> omitted_;
};

class Update final : public RowMutation {
 public:
  Update(WriteContext& writes, MutationSpec spec)
      : RowMutation(writes, std::move(spec)), assigned_(table_, spec_.new_positions) {}

  void run(int64_t& changes) override {
    for_each_row(changes, [&](size_t index) {
      if (!load_old(index)) return false;
      row_ = old_;
      load_new(index);
      for (size_t i = 0; i < spec_.current_row.size(); ++i) spec_.current_row[i].set_constant(old_[i]);
      for (size_t i = 0; i < spec_.assignments.size(); ++i)
        row_[spec_.new_positions[i]] = spec_.assignments[i]->evaluate(kOneRow)[0];
      return writer_.update(old_, row_, assigned_, spec_.policy, arena_);
    });
  }

 private:
  Assigned assigned_;
};

class Delete final : public RowMutation {
 public:
  using RowMutation::RowMutation;

  void run(int64_t& changes) override {
    for_each_row(changes, [&](size_t index) {
      if (!load_old(index)) return false;
      writer_.erase(old_);
      return true;
    });
  }
};

}  // namespace

std::unique_ptr<Mutation> make_insert(WriteContext& writes, MutationSpec spec) {
  return std::make_unique<Insert>(writes, std::move(spec));
}

std::unique_ptr<Mutation> make_update(WriteContext& writes, MutationSpec spec) {
  return std::make_unique<Update>(writes, std::move(spec));
}

std::unique_ptr<Mutation> make_delete(WriteContext& writes, MutationSpec spec) {
  return std::make_unique<Delete>(writes, std::move(spec));
}

}  // namespace skerry::exec
