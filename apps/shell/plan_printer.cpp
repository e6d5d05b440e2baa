#include <map>
#include <vector>

#include "printer.h"

namespace skerry::shell {
namespace {

class PlanPrinter final : public Printer {
 public:
  explicit PlanPrinter(Output& output) : output_(output) {}

  void add_row(const Statement& row) override {
    children_[row.column(1).to_integer()].push_back({row.column(0).to_integer(), row.column(3).to_string()});
  }

  void finish() override {
    output_.write("QUERY PLAN\n");
    print_children(0, "");
  }

 private:
  struct Step {
    int64_t id;
    std::string detail;
  };

  void print_children(int64_t parent, const std::string& indent) {
    const auto node = children_.extract(parent);
    if (node.empty()) return;
    for (const Step& step : node.mapped()) {
      const bool last = &step == &node.mapped().back();
      output_.write(indent + (last ? "`--" : "|--") + step.detail + '\n');
      print_children(step.id, indent + (last ? "   " : "|  "));
    }
  }

  Output& output_;
  std::map<int64_t, std::vector<Step>> children_;
};

}  // namespace

std::unique_ptr<Printer> make_plan_printer(Output& output) { return std::make_unique<PlanPrinter>(output); }

}  // namespace skerry::shell
