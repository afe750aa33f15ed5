#include "runtime/json.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "runtime/support.h"

namespace pyhybrid {
namespace {

constexpr int kDeepest = 16;

[[noreturn]] void malformed() { fail("its description is malformed"); }

class Parser {
 public:
  explicit Parser(std::string_view source) : rest_(source) {}

  Json value(int depth = 0) {
    if (depth > kDeepest) malformed();
    Json json;
    if (accept('"')) {
      json.text = rest_of_string();
    } else if (const bool object = accept('{'); object || accept('[')) {
      while (!accept(object ? '}' : ']')) {
        if (!json.items.empty()) expect(',');
        std::string key;
        if (object) expect('"'), key = rest_of_string(), expect(':');
        json.items.push_back(value(depth + 1));
        json.items.back().key = key;
      }
    } else if (const auto word = take(rest_.find_first_of(",]} \n")); word != "null") {
      json.text = word;
    }
    return json;
  }

 private:
  std::string_view take(size_t count) {
    if (count == 0 || count > rest_.size()) malformed();
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  bool accept(char mark) {
    while (rest_.starts_with(' ') || rest_.starts_with('\n')) take(1);
    return rest_.starts_with(mark) && !take(1).empty();
  }

  void expect(char mark) {
    if (!accept(mark)) malformed();
  }

  std::string rest_of_string() {
    constexpr std::string_view kLetters = "bfnrt", kControls = "\b\f\n\r\t";
    std::string text;
    for (char next; (next = take(1)[0]) != '"';) {
      if (next != '\\') {
        text += next;
      } else if ((next = take(1)[0]) == 'u') {
        text += escaped_character();
      } else {
        const size_t control = kLetters.find(next);
        text += control == kLetters.npos ? next : kControls[control];
      }
    }
    return text;
  }

  // As UTF-8, from one escape or a surrogate pair of them.
  std::string escaped_character() {
    unsigned code = hexadecimal();
    if (code >> 10 == 0x36 && take(2) == "\\u")
      code = 0x10000 + ((code & 0x3ff) << 10 | (hexadecimal() & 0x3ff));
    if (code < 0x80) return {static_cast<char>(code)};
    const int more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    std::string bytes{static_cast<char>(0xff80 >> more | code >> 6 * more)};
    for (int i = more - 1; i >= 0; --i) bytes += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
    return bytes;
  }

  unsigned hexadecimal() {
    const auto digits = take(4);
    unsigned code = 0;
    if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.end()) malformed();
    return code;
  }

  std::string_view rest_;
};

}  // namespace

Json Json::parse(std::string_view source) { return Parser(source).value(); }

const Json& Json::operator[](std::string_view name) const {
  static const Json null;
  const auto found = std::ranges::find(items, name, &Json::key);
  return found == items.end() ? null : *found;
}

double Json::number(double if_null) const {
  double value = if_null;
  const char* const end = text.data() + text.size();
  if (!text.empty() && std::from_chars(text.data(), end, value).ptr != end) malformed();
  return value;
}

std::vector<int> Json::integers() const {
  std::vector<int> values;
  for (const Json& item : items) values.push_back(static_cast<int>(item.number()));
  return values;
}

std::vector<std::string> Json::texts() const {
  std::vector<std::string> values;
  for (const Json& item : items) values.push_back(item.text);
  return values;
}

}  // namespace pyhybrid
