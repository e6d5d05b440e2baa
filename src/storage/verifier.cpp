#include "storage/verifier.h"

#include "base/fail.h"
#include "storage/free_space.h"
#include "storage/node.h"
#include "storage/tree_pages.h"

namespace skerry::storage {
namespace {

class Verifier {
 public:
  Verifier(const Checkpoint& checkpoint, PageCache& cache) : checkpoint_(checkpoint), cache_(cache) {}

  std::vector<std::string> run() {
    const Header& header = checkpoint_.header;
    if (header.end > kFirstPageOffset) unclaimed_.add(kFirstPageOffset, header.end - kFirstPageOffset);
    attempt([&] {
      check_page(header.directory);
      check_page(header.free_list);
      for (const FreeExtent& extent : read_free_list(header, cache_)) claim(extent.offset, extent.size);
    });
    for (const StoredTree& tree : checkpoint_.trees) {
      attempt([&] {
        for_each_page(tree, cache_, [&](const PageRef& page) { attempt([&] { check_page(page); }); });
        has_previous_ = false;
        if (!tree.root.is_null()) check_keys(tree.root, tree.rows, nullptr);
      });
    }
    if (faults_.empty() && !unclaimed_.extents().empty()) {
      attempt([&] { report("is neither used nor free", unclaimed_.extents().begin()->first); });
    }
    return std::move(faults_);
  }

 private:
  template <typename Check>
  void attempt(const Check& check) {
    try {
      check();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::Corrupt) throw;
      faults_.emplace_back(error.what());
    }
  }

  [[noreturn]] void report(const char* fault, uint64_t offset) {
    fail(ErrorCode::Corrupt, "{} is damaged: the space at byte {} {}", cache_.file_name(), offset, fault);
  }

  void claim(uint64_t offset, uint64_t size) {
    if (!unclaimed_.remove(offset, size)) report("is used twice", offset);
  }

  void check_page(const PageRef& page) {
    if (page.is_null()) return;
    claim(page.offset, page.extent_size());
    scratch_.clear();
    cache_.read(page, scratch_.allocate(page.size));
  }

  void check_keys(const PageRef& ref, uint64_t rows, const Key* first_key) {
    Arena arena;
    const NodeReader node(cache_.copy(ref, arena).data());
    std::string buffer;
    if (first_key != nullptr && node.key(0, buffer) != *first_key)
      report("does not start at its parent's key", ref.offset);
    if (rows != (node.is_leaf() ? node.count() : node.children().back().rows_through)) {
      report("has a wrong row count", ref.offset);
    }
    for (size_t i = 0; i < node.count(); ++i) {
      const Key key = node.key(i, buffer);
      if (node.is_leaf()) {
        if (has_previous_ && key <= previous_.view()) report("has keys out of order", ref.offset);
        previous_.assign(key);
        has_previous_ = true;
      } else {
        const uint64_t before = i == 0 ? 0 : node.children()[i - 1].rows_through;
        check_keys(node.children()[i].ref, node.children()[i].rows_through - before, &key);
      }
    }
  }

  const Checkpoint& checkpoint_;
  PageCache& cache_;
  ExtentSet unclaimed_;
  Arena scratch_;
  OwnedKey previous_;
  bool has_previous_ = false;
  std::vector<std::string> faults_;
};

}  // namespace

std::vector<std::string> verify_checkpoint(const Checkpoint& checkpoint, PageCache& cache) {
  return Verifier(checkpoint, cache).run();
}

}  // namespace skerry::storage
