#include "txn/engine.h"

#include "base/fail.h"

namespace skerry::txn {

using storage::LogPosition;

namespace {

constexpr std::chrono::milliseconds kBackgroundWait{20};
constexpr std::chrono::milliseconds kEarlySealWait{250};

}  // namespace

void Engine::check_not_failed() {
  if (control()->has_failed.load() != 0) [[unlikely]] {
    fail(ErrorCode::Io, "{} refuses writes after an I/O failure, until every process has closed it",
         cache_.file_name());
  }
}

template <typename Step>
void Engine::fatal_if_it_fails(const Step& step) {
  try {
    step();
  } catch (...) {
    control()->has_failed.store(1);
    throw;
  }
}

void Engine::lock_for_writing(std::chrono::milliseconds timeout) {
  const uint32_t seals_before = control()->early_seals_ended.load();
  if (!control_->lock(control()->write_lock, timeout)) {
    // The background holds the lock only for a moment, which is no reason to refuse anyone.
    const bool was_maintenance = control()->early_seals_begun.load() != seals_before;
    if (!was_maintenance || !control_->lock(control()->write_lock, kEarlySealWait))
      fail(ErrorCode::Busy, "database is locked");
  }
  try {
    // The previous holder died while committing by a header switch, which may have happened.
    if (control()->header_switch.load() == HeaderSwitch::DirectCommit)
      Control::unlock(take_checkpointer_role());
    check_not_failed();
  } catch (...) {
    unlock_for_writing();
    throw;
  }
}

// Writing zeros ahead keeps a commit's sync free of file-system metadata, and makes a full disk show here,
// where nothing has changed yet.
void Engine::allocate_log(LogPosition start, size_t size) {
  constexpr uint64_t kStepBytes = uint64_t{32} << 10;
  static const std::array<char, 4096> zeros{};
  uint64_t& allocated = control()->allocated_log_bytes[storage::generation_of(start) % 2];
  const uint64_t offset = storage::offset_in_generation(start);
  if (offset + size <= allocated) return;
  const uint64_t region = storage::log_file_offset(start) - offset;
  const uint64_t wanted = round_up(offset + size + std::min(offset, 8 * kStepBytes), kStepBytes);
  // A page at a time: a long write would get a large folio, which each small commit would then dirty whole.
  for (allocated = std::max(allocated, offset); allocated < wanted;) {
    const size_t count = zeros.size() - allocated % zeros.size();
    log_->write(region + allocated, {zeros.data(), count});
    allocated += count;
  }
}

void Engine::write_record(const storage::ChangeSet* changes) {
  const storage::LogCursor start = replica_->log_end();
  const storage::LogRecord record = log_writer_->encode(changes, start, control()->synced.load());
  allocate_log(start.position, log_writer_->bytes().size());
  fatal_if_it_fails([&] {
    log_->write(storage::log_file_offset(start.position), log_writer_->bytes());
    replica_->apply_own(record);
  });
  control()->appended.store(record.after.position, std::memory_order_release);
}

void Engine::seal() {
  LogPosition before = replica_->log_end().position;
  write_record(nullptr);
  control()->visible.compare_exchange_strong(before, replica_->log_end().position);
}

LogPosition Engine::append(const storage::ChangeSet& changes, Durability durability) {
  check_not_failed();
  if (replica_->is_generation_full()) [[unlikely]] {
    merge_frozen_generation();  // Back-pressure: this waits, unless the background has kept up.
    seal();
    maintenance_.request();
  }
  LogPosition before = replica_->log_end().position;
  write_record(&changes);
  const LogPosition end = replica_->log_end().position;
  // Behind a FULL commit that is not yet visible, a NORMAL one has to wait for the sync too.
  if (durability == Durability::Normal) control()->visible.compare_exchange_strong(before, end);
  return end;
}

void Engine::sync_through(LogPosition position) {
  const std::lock_guard lock(sync_mutex_);
  if (control()->visible.load() >= position) return;
  check_not_failed();
  const LogPosition covered = control()->appended.load();
  fatal_if_it_fails([&] {
    log_->sync();
    if (!has_synced_folder_) files_->sync_folder_of(path_);
  });
  has_synced_folder_ = true;
  check_not_failed();
  raise_to(control()->synced, covered);
  raise_to(control()->visible, covered);
}

SharedLock& Engine::take_checkpointer_role(std::optional<std::chrono::milliseconds> timeout) {
  SharedLock& role = control()->checkpointer_role;
  if (!control_->lock(role, timeout)) fail(ErrorCode::Busy, "database is locked");
  try {
    check_not_failed();
    if (control()->header_switch.load() != HeaderSwitch::None) finish_interrupted_switch();
  } catch (...) {
    Control::unlock(role);
    throw;
  }
  return role;
}

void Engine::finish_interrupted_switch() {
  fatal_if_it_fails([&] {
    const std::optional<storage::FoundHeader> found = storage::read_header(*file_, cache_.file_name());
    if (!found) fail(ErrorCode::Corrupt, "{} was emptied while open", cache_.file_name());
    storage::write_header(*file_, found->header);
    control_->publish(found->header);
  });
  control()->header_switch.store(HeaderSwitch::None);
}

void Engine::switch_header(std::shared_ptr<const storage::Checkpoint> checkpoint, HeaderSwitch kind) {
  control()->header_switch.store(kind);
  fatal_if_it_fails([&] {
    storage::write_header(*file_, checkpoint->header);
    if (checkpoint->header.number == first_checkpoint_ + 1) files_->sync_folder_of(path_);
    replica_->publish(std::move(checkpoint));
  });
  control()->header_switch.store(HeaderSwitch::None);
}

storage::CheckpointWriter Engine::start_checkpoint(const State& state) {
  return {*file_, cache_, options_.hooks, state.checkpoint,
          control_->oldest_mark(state.checkpoint->header.number)};
}

void Engine::merge_frozen_generation(std::optional<std::chrono::milliseconds> timeout) {
  if (!replica_->catch_up().has_frozen) return;
  const HeldLock role(take_checkpointer_role(timeout));
  const Replica::Latest latest = replica_->catch_up();
  if (!latest.has_frozen) return;
  storage::CheckpointWriter writer = start_checkpoint(*latest.state);
  std::shared_ptr<const storage::Checkpoint> checkpoint;
  try {
    writer.merge(*latest.state->generations[0]);
    checkpoint = writer.finish(latest.after_frozen, false);
  } catch (...) {
    writer.abandon();
    throw;
  }
  switch_header(std::move(checkpoint), HeaderSwitch::Checkpoint);
  writer.evict_replaced_pages();
}

void Engine::seal_early() {
  const std::unique_ptr<Control, void (*)(Control*)> ending(
      &control(), [](Control* shared) { ++(*shared)->early_seals_ended; });
  ++control()->early_seals_begun;
  lock_for_writing(kBackgroundWait);
  const HeldLock lock(control()->write_lock);
  const Replica::Latest latest = replica_->catch_up();
  if (!latest.has_frozen && latest.state->generations[0]->is_costly()) seal();
}

// Whoever keeps the checkpointer's role from us merges the frozen generation anyway.
void Engine::maintain() noexcept {
  if (!is_writable()) return;
  try {
    merge_frozen_generation(kBackgroundWait);
    if (!wants_early_seal_.exchange(false)) return;
    seal_early();
    merge_frozen_generation(kBackgroundWait);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a writer who needs the room tries, and
                                     // reports
  }
}

void Engine::checkpoint(bool is_sole_user) {
  const std::shared_ptr<const State> state = replica_->catch_up().state;
  if (state->generations[0]->is_empty() && state->generations[1]->is_empty()) return;
  DirectCommit(*this).commit(false, is_sole_user);
}

Engine::DirectCommit::DirectCommit(Engine& engine) : engine_(engine), role_(engine.take_checkpointer_role()) {
  const std::shared_ptr<const State> state = engine.replica_->catch_up().state;
  writer_.emplace(engine.start_checkpoint(*state));
  try {
    for (const auto& generation : state->generations) writer_->merge(*generation);
  } catch (...) {
    writer_->abandon();
    throw;
  }
}

Engine::DirectCommit::~DirectCommit() {
  if (!has_touched_header_) writer_->abandon();
}

void Engine::DirectCommit::commit(bool has_changes, bool is_sole_user) {
  storage::Header log_state;
  log_state.log_generation = storage::generation_of(engine_.replica_->log_end().position) + 1;
  log_state.log_link = static_cast<uint32_t>(io::random_word());
  log_state.last_commit =
      has_changes ? storage::start_of_generation(log_state.log_generation) : engine_.replica_->last_commit();
  const std::shared_ptr<const storage::Checkpoint> checkpoint = writer_->finish(log_state, is_sole_user);
  has_touched_header_ = true;
  engine_.switch_header(checkpoint, HeaderSwitch::DirectCommit);
  writer_->evict_replaced_pages();
  if (is_sole_user) engine_.file_->truncate(checkpoint->header.end);
}

}  // namespace skerry::txn
