#include "embed/functions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/convert.h"
#include "base/fail.h"
#include "base/float_vector.h"
#include "embed/model.h"
#include "functions/jsonb.h"

namespace skerry::embed {
namespace {

using catalog::CallContext;
using Arguments = std::span<const ValueView>;

auto interruption_check(const CallContext& context) {
  return [&context] {
    if (context.interruption != nullptr) context.interruption->check();
  };
}

Model& model_named(CallContext& context, ValueView name) {
  if (name.type() != Type::Text) fail(ErrorCode::Sql, "a model's name must be text");
  const auto& caller = *static_cast<const Functions::Caller*>(context.state);
  return caller.models.named(name.bytes(), caller.author, interruption_check(context));
}

/// The vectors' floats lie in the arena, one after another.
const float* embed_all(CallContext& context, Model& model, std::span<const std::string_view> texts) {
  auto* vectors =
      reinterpret_cast<float*>(context.arena.allocate(texts.size() * model.dimensions() * sizeof(float)));
  model.embed(texts, vectors, context.threads, interruption_check(context));
  return vectors;
}

ValueView vector_value(const float* floats, const Model& model) {
  return ValueView::blob(FloatVector(floats, model.dimensions()).bytes());
}

ValueView json_value(CallContext& context, std::string_view json) {
  return ValueView(context.arena.copy(json)).with_subtype(functions::json::kSubtype);
}

ValueView embed_one(CallContext& context, Arguments arguments) {
  if (arguments[0].is_null() || arguments[1].is_null()) return {};
  Model& model = model_named(context, arguments[0]);
  const std::string_view text = to_text(arguments[1], context.arena);
  return vector_value(embed_all(context, model, {&text, 1}), model);
}

bool embed_batch(CallContext& context, std::span<const Vector* const> arguments, Rows rows, Vector& out) {
  const ValueView name = (*arguments[0])[rows.first()];
  const Vector& values = *arguments[1];
  bool has_one_model = name.type() == Type::Text;
  std::vector<std::string_view> texts;
  rows.for_each([&](size_t row) {
    const ValueView own = (*arguments[0])[row];
    has_one_model = has_one_model && own.type() == Type::Text && own.bytes() == name.bytes();
    if (!values[row].is_null()) texts.push_back(to_text(values[row], context.arena));
  });
  if (!has_one_model || texts.empty()) return false;
  Model& model = model_named(context, name);
  const float* next = embed_all(context, model, texts);
  ValueView* results = out.start_values(rows.size);
  rows.for_each([&](size_t row) {
    results[row] = values[row].is_null()
                       ? ValueView()
                       : vector_value(std::exchange(next, next + model.dimensions()), model);
  });
  return true;
}

ValueView describe_model(CallContext& context, Arguments arguments) {
  if (arguments[0].is_null()) return {};
  const Model& model = model_named(context, arguments[0]);
  return json_value(
      context,
      fmt::format(R"({{"dimensions":{},"max_tokens":{},"precision":"{}","fingerprint":"{:016x}"}})",
                  model.dimensions(), model.most_tokens(), name_of(model.precision()), model.fingerprint()));
}

ValueView list_tokens(CallContext& context, Arguments arguments) {
  if (arguments[0].is_null() || arguments[1].is_null()) return {};
  const Tokens tokens = model_named(context, arguments[0])
                            .tokenize(to_text(arguments[1], context.arena), interruption_check(context));
  return json_value(context, fmt::format("[{}]", fmt::join(tokens, ",")));
}

// A name may come to mean other files, and the last bits of a vector depend on the processor.
constexpr catalog::FunctionTraits kVaries{.varies = true};
constexpr catalog::ScalarFunction kEmbedFunctions[] = {
    {"embed", 2, 2, embed_one, true, kVaries, nullptr, embed_batch, 2},
    {"embed_model", 1, 1, describe_model, true, kVaries},
    {"embed_tokens", 2, 2, list_tokens, true, kVaries},
};

}  // namespace

Functions::Functions(const catalog::Settings& settings)
    : models_(settings), direct_(listing().begin(), listing().end()), stored_(direct_) {
  for (size_t i = 0; i < direct_.size(); ++i) {
    direct_[i].state = &program_;
    direct_[i].when_stored = &stored_[i];
    stored_[i].state = &schema_;
  }
}

const catalog::ScalarFunction& Functions::prepare(size_t place) {
  models_.ask_authorizer();
  return direct_[place];
}

std::span<const catalog::ScalarFunction> Functions::listing() { return kEmbedFunctions; }

}  // namespace skerry::embed
