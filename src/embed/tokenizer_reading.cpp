// Makes a Tokenizer from its file.

#include <algorithm>

#include "base/fail.h"
#include "embed/json_file.h"
#include "embed/tokenizer.h"

namespace skerry::embed {
namespace {

Token token_of(Json value) {
  const double number = value.number().value_or(-1);
  if (number < 0 || number > INT32_MAX) fail(ErrorCode::InputFile, "a token has no valid number");
  return static_cast<Token>(number);
}

[[noreturn]] void fail_kind(std::string_view part, std::string_view kind) {
  fail(ErrorCode::Unsupported, "the {} is {}, and only BERT's WordPiece tokenizer is supported", part, kind);
}

void require_kind(Json part, std::string_view name, std::string_view wanted) {
  if (const std::string_view kind = part["type"].text().value_or("missing"); kind != wanted)
    fail_kind(name, kind);
}

/// Older files do not name the kind of their model.
void require_word_piece(Json model) {
  if (!model["type"].is_null()) return require_kind(model, "model", "WordPiece");
  if (!model["merges"].is_null()) fail_kind("model", "BPE");
  if (model["max_input_chars_per_word"].is_null())
    fail_kind("model", model["unk_id"].is_null() ? "missing" : "Unigram");
}

Normalizer normalizer_of(Json part) {
  if (part.is_null()) return {};
  require_kind(part, "normalizer", "BertNormalizer");
  const bool lowers_case = part["lowercase"].truth().value_or(true);
  return {.drops_controls = part["clean_text"].truth().value_or(true),
          .separates_ideographs = part["handle_chinese_chars"].truth().value_or(true),
          .strips_accents = part["strip_accents"].truth().value_or(lowers_case),
          .lowers_case = lowers_case};
}

}  // namespace

Tokenizer::Tokenizer(const JsonFile& file, bool always_lowers_case) try {
  const Json root = file.root();
  require_word_piece(root["model"]);
  require_kind(root["pre_tokenizer"], "pre-tokenizer", "BertPreTokenizer");
  normalizer_ = normalizer_of(root["normalizer"]);
  normalizer_.lowers_case |= always_lowers_case;
  read_vocabulary(root["model"]);
  read_frame(root["post_processor"]);
  // Their `lstrip` and `rstrip` swallow white space, which makes no token here anyway.
  for (const Json added : root["added_tokens"].items()) {
    const std::string_view text = added["content"].text().value_or("");
    const bool is_normalized = added["normalized"].truth().value_or(false);
    (is_normalized ? added_to_normal_ : added_to_raw_)
        .add(is_normalized ? normalizer_.apply(text) : std::string(text), token_of(added["id"]),
             added["single_word"].truth().value_or(false));
  }
} catch (const Error& error) {
  fail(error.code(), "{}: {}", file.path(), error.what());
}

void Tokenizer::read_vocabulary(Json model) {
  const std::string_view prefix = model["continuing_subword_prefix"].text().value_or("##");
  model["vocab"].for_each_member([&](std::string_view text, Json number) {
    const std::string_view piece = piece_bytes_.copy(text);
    const Token token = token_of(number);
    first_pieces_[piece] = token;
    if (piece.starts_with(prefix)) later_pieces_[piece.substr(prefix.size())] = token;
    longest_piece_bytes_ = std::max(longest_piece_bytes_, piece.size());
  });
  const std::string_view unknown = model["unk_token"].text().value_or("[UNK]");
  if (!first_pieces_.contains(unknown)) fail(ErrorCode::InputFile, "the vocabulary lacks {}", unknown);
  unknown_ = first_pieces_[unknown];
  most_word_characters_ =
      static_cast<size_t>(std::clamp(model["max_input_chars_per_word"].number().value_or(100), 0.0, 1e6));
}

void Tokenizer::read_frame(Json processor) {
  if (processor.is_null()) return;
  if (const auto kind = processor["type"].text(); kind == "BertProcessing" || kind == "RobertaProcessing") {
    const auto token_named = [&](std::string_view label) {
      const std::vector<Json> text_and_number = processor[label].items();
      return token_of(text_and_number.empty() ? processor[label] : text_and_number.back());
    };
    opening_.push_back(token_named("cls"));
    closing_.push_back(token_named("sep"));
    return;
  }
  require_kind(processor, "post-processor", "TemplateProcessing");
  Tokens* side = &opening_;
  for (const Json part : processor["single"].items()) {
    if (const std::optional<std::string_view> name = part["SpecialToken"]["id"].text()) {
      const std::vector<Json> numbers = processor["special_tokens"][*name]["ids"].items();
      if (numbers.empty()) fail(ErrorCode::InputFile, "the template's {} is not defined", *name);
      for (const Json number : numbers) side->push_back(token_of(number));
    } else {
      side = &closing_;
    }
  }
}

}  // namespace skerry::embed
