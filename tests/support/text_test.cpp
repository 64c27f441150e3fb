#include "support/text.h"

#include <cctype>
#include <string>

#include <gmock/gmock.h>

#include "support/error.h"
#include "support/hex.h"

namespace takt {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Printable, EscapesWhatWouldSteerATerminal) {
  EXPECT_EQ(printable("a\x1b[2Jb\n"), "a\\x1b[2Jb\\x0a");
  EXPECT_EQ(printable("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(printable("caf\xe9!"), "caf\\xe9!");
}

TEST(Printable, KeepsText) { EXPECT_EQ(printable("größe\t→\n", true), "größe\t→\n"); }

TEST(NearestNames, RanksTheClosestFirst) {
  const std::vector<std::string> names{"haswell", "skylake", "znver3", "skylake-avx512"};
  EXPECT_THAT(nearest_names("skylak", names), ElementsAre("skylake", "skylake-avx512"));
  EXPECT_THAT(nearest_names("Haswel1", names), ElementsAre("haswell"));
}

TEST(Hex, ReadsBytesAsPeoplePasteThem) {
  for (const char* text :
       {"4801c8", "48 01 C8", "0x4801c8", "0x48, 0x01, 0xc8", "\\x48\\x01\\xc8"}) {
    EXPECT_EQ(to_hex(parse_hex(text)), "4801c8") << text;
  }
}

TEST(Hex, TakesNothingButADigitForOneAtAnyPlace) {
  const std::string digits = "0123456789abcdef48";
  for (std::size_t place = 0; place < digits.size(); ++place) {
    for (int code = 0; code < 256; ++code) {
      std::string text = digits;
      text[place] = static_cast<char>(code);
      if (std::isxdigit(code) != 0) {
        EXPECT_EQ(to_hex(parse_hex(text)), to_lower(text));
      } else if (code != 'x' && code != 'X') {
        EXPECT_THROW(parse_hex(text), Error) << place << ' ' << code;
      }
    }
  }
}

TEST(Hex, NamesWhatIsWrong) {
  EXPECT_THAT([] { parse_hex("480"); }, ThrowsMessage<Error>(HasSubstr("half a byte")));
  EXPECT_THAT([] { parse_hex("48g1"); }, ThrowsMessage<Error>(HasSubstr("'g' at character 3")));
}

}  // namespace
}  // namespace takt
