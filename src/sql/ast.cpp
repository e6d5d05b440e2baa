#include "sql/ast.h"

#include "base/compare.h"

namespace skerry::sql {

ValueView Expr::literal() const {
  switch (kind) {
    case ExprKind::Integer:
      return integer;
    case ExprKind::Real:
      return real;
    case ExprKind::Text:
      return text;
    case ExprKind::Blob:
      return ValueView::blob(text);
    default:
      return {};
  }
}

bool Expr::is_truth_word() const {
  return kind == ExprKind::Column && !is_quoted && qualifier == nullptr &&
         (same_name(text, "true") || same_name(text, "false"));
}

}  // namespace skerry::sql
