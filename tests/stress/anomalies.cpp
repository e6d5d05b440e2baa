#include "stress/anomalies.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <stdexcept>

namespace skerry::stress {
namespace {

using FinalContents = std::map<Object, Contents>;

std::string name_of(const Object& object) {
  constexpr const char* kKinds[] = {"list", "group", "name"};
  return fmt::format("{} {}", kKinds[static_cast<size_t>(object.kind)], object.number);
}

const Contents& contents_of(const FinalContents& all, const Object& object) {
  static const Contents nothing;
  const auto found = all.find(object);
  return found == all.end() ? nothing : found->second;
}

/// Which transaction must come before which.
class Dependencies {
 public:
  void add(int64_t earlier, int64_t later) {
    if (earlier != later) successors_[earlier].push_back(later);
  }

  void require_no_cycle(std::string_view anomaly) {
    std::set<int64_t> finished;
    std::vector<int64_t> path;
    for (const auto& entry : successors_) {
      if (finds_cycle(entry.first, path, finished))
        throw std::runtime_error(fmt::format("{}: each of {} must come before the next", anomaly, path));
    }
  }

 private:
  bool finds_cycle(int64_t id, std::vector<int64_t>& path, std::set<int64_t>& finished) const {
    if (finished.contains(id) || !successors_.contains(id)) return false;
    if (const auto start = std::ranges::find(path, id); start != path.end()) {
      path.erase(path.begin(), start);
      path.push_back(id);
      return true;
    }
    path.push_back(id);
    for (const int64_t next : successors_.at(id)) {
      if (finds_cycle(next, path, finished)) return true;
    }
    path.pop_back();
    finished.insert(id);
    return false;
  }

  std::map<int64_t, std::vector<int64_t>> successors_;
};

void require_exactly_the_committed_writes(const std::vector<Committed>& history, const FinalContents& all) {
  std::set<std::pair<Object, int64_t>> missing;
  std::map<Object, int64_t> owners;
  for (const Committed& transaction : history) {
    for (const Object& object : transaction.writes) {
      missing.emplace(object, transaction.id);
      if (object.kind == Object::Kind::Name && !owners.emplace(object, transaction.id).second) {
        throw std::runtime_error(fmt::format("duplicate key: both {} and {} took {}", owners[object],
                                             transaction.id, name_of(object)));
      }
    }
  }
  for (const auto& [object, contents] : all) {
    for (const int64_t id : contents) {
      if (missing.erase({object, id}) == 0)
        throw std::runtime_error(
            fmt::format("stray write: {} holds {} twice or uncommitted", name_of(object), id));
    }
  }
  if (missing.empty()) return;
  const auto& [object, id] = *missing.begin();
  throw std::runtime_error(fmt::format("lost update: {} lacks the write of {}", name_of(object), id));
}

void require_sound_reads(const Committed& transaction, const FinalContents& all) {
  std::map<Object, Contents> first_reads;
  for (const auto& [object, seen] : transaction.reads) {
    if (first_reads.emplace(object, seen).first->second != seen) {
      throw std::runtime_error(
          fmt::format("shifting snapshot: {} read two states of {}", transaction.id, name_of(object)));
    }
    const Contents& last = contents_of(all, object);
    const bool is_part = object.kind == Object::Kind::List
                             ? std::ranges::mismatch(seen, last).in1 == seen.end()
                             : std::ranges::includes(last, seen);
    if (!is_part) {
      throw std::runtime_error(
          fmt::format("dirty read: {} read a state that {} never had", transaction.id, name_of(object)));
    }
  }
}

/// A reader comes after the writers that it saw, and before those that it did not.
void add_reads(Dependencies& dependencies, const std::vector<Committed>& history, const FinalContents& all,
               Object::Kind kind) {
  for (const Committed& reader : history) {
    for (const auto& [object, seen] : reader.reads) {
      if (object.kind != kind) continue;
      const Contents& last = contents_of(all, object);
      if (kind == Object::Kind::List) {
        if (!seen.empty()) dependencies.add(seen.back(), reader.id);
        if (seen.size() < last.size()) dependencies.add(reader.id, last[seen.size()]);
        continue;
      }
      for (const int64_t writer : last)
        std::ranges::binary_search(seen, writer) ? dependencies.add(writer, reader.id)
                                                 : dependencies.add(reader.id, writer);
    }
  }
}

}  // namespace

void require_serializable(const std::vector<Committed>& history, const FinalContents& final_contents) {
  require_exactly_the_committed_writes(history, final_contents);
  for (const Committed& transaction : history) require_sound_reads(transaction, final_contents);

  // A cycle is named for the kind of dependency that closes it.
  Dependencies dependencies;
  for (const auto& [object, contents] : final_contents) {
    for (size_t i = 1; object.kind == Object::Kind::List && i < contents.size(); ++i)
      dependencies.add(contents[i - 1], contents[i]);
  }
  dependencies.require_no_cycle("interleaved writes");
  add_reads(dependencies, history, final_contents, Object::Kind::List);
  dependencies.require_no_cycle("write skew or read skew");
  add_reads(dependencies, history, final_contents, Object::Kind::Group);
  dependencies.require_no_cycle("phantom");
}

}  // namespace skerry::stress
