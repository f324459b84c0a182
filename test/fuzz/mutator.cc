#include "test/fuzz/mutator.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace jvmtap::fuzz {
namespace {

using google::protobuf::UnknownField;

bool IsText(const std::string& bytes) {
  return bytes.find('\0') == std::string::npos && bytes.find(' ') != std::string::npos;
}

// It needs no schema, so it also reaches the messages that are stored in fields of bytes.
class Mutator {
 public:
  explicit Mutator(unsigned int seed) : random_(seed) {}

  size_t Below(size_t limit) { return random_() % limit; }

  void ChangeMessage(std::string& bytes) {
    google::protobuf::UnknownFieldSet fields;
    if (Below(30) == 0 || !fields.ParseFromString(bytes)) return ChangeBytes(bytes);
    const size_t choice = Below(16);
    if (fields.empty() || choice == 0) {
      fields.AddVarint(1 + Below(32), Change(0));
    } else if (const int at = Pick(fields); choice == 1) {
      fields.DeleteSubrange(at, 1);
    } else if (choice == 2) {
      const UnknownField repeated = fields.field(at);
      for (size_t n = Below(4) == 0 ? Below(40) : 1; n > 0; --n) fields.AddField(repeated);
    } else if (choice == 3) {
      return SetMany(bytes, Change(0), 1 + Below(3));
    } else {
      ChangeField(*fields.mutable_field(at));
    }
    fields.SerializeToString(&bytes);
  }

  void ChangeBytes(std::string& bytes) {
    const size_t at = Below(bytes.size() + 1);
    const size_t choice = Below(8);
    const bool is_text = IsText(bytes);
    if (choice == 0) {
      SetMany(bytes, Change(0), 1 + Below(3));
    } else if (choice < 3) {
      const size_t size = bytes.size();
      bytes.resize(size + 32);
      bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
    } else if (choice < 6) {
      is_text ? ChangeFigure(bytes, at) : ChangeWord(bytes, at);
    } else {
      is_text ? ChangeLine(bytes, at) : ChangeVarint(bytes, at);
    }
  }

 private:
  uint64_t Change(uint64_t number) {
    const uint64_t power = uint64_t{1} << Below(64);
    const uint64_t choices[] = {0,
                                number + 1,
                                number - 1,
                                number + power,
                                Below(20),
                                number - power,
                                power,
                                power - 1,
                                -power,
                                INT64_MAX,
                                INT64_MAX / 2,
                                uint64_t{1} << 63,
                                UINT64_MAX,
                                random_() % power,
                                std::bit_cast<uint64_t>(std::nan("")),
                                std::bit_cast<uint64_t>(-1.0),
                                std::bit_cast<uint64_t>(HUGE_VAL)};
    return choices[Below(std::size(choices))];
  }

  // The longer of two fields, which has more in it to change.
  int Pick(const google::protobuf::UnknownFieldSet& fields) {
    return std::ranges::max({Below(fields.field_count()), Below(fields.field_count())}, {},
                            [&](int at) {
                              const UnknownField& field = fields.field(at);
                              return field.type() == UnknownField::TYPE_LENGTH_DELIMITED
                                         ? field.length_delimited().size()
                                         : 0;
                            });
  }

  void ChangeField(UnknownField& field) {
    if (field.type() == UnknownField::TYPE_VARINT) field.set_varint(Change(field.varint()));
    if (field.type() == UnknownField::TYPE_FIXED32) field.set_fixed32(Change(field.fixed32()));
    if (field.type() == UnknownField::TYPE_FIXED64) field.set_fixed64(Change(field.fixed64()));
    if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED)
      ChangeMessage(*field.mutable_length_delimited());
  }

  // Sets one in some of the numbers at any depth, since it takes two large ones to overflow a sum.
  void SetMany(std::string& bytes, uint64_t number, size_t one_in) {
    if (google::protobuf::UnknownFieldSet fields; fields.ParseFromString(bytes)) {
      for (int i = 0; i < fields.field_count(); ++i) {
        UnknownField& field = *fields.mutable_field(i);
        if (field.type() == UnknownField::TYPE_VARINT && Below(one_in) == 0)
          field.set_varint(number);
        if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED)
          SetMany(*field.mutable_length_delimited(), number, one_in);
      }
      fields.SerializeToString(&bytes);
      return;
    }
    for (size_t n = std::min<size_t>(200, bytes.size() / (IsText(bytes) ? 30 : 60) / one_in); n > 0;
         --n) {
      const size_t at = Below(bytes.size());
      IsText(bytes) ? SetFigure(bytes, at, std::to_string(number)) : ChangeWord(bytes, at);
    }
  }

  void ChangeFigure(std::string& text, size_t at) {
    SetFigure(text, at,
              Below(3) == 0 ? std::string(1 + Below(20), '9') : std::to_string(Change(0)));
  }

  static void SetFigure(std::string& text, size_t at, const std::string& figure) {
    constexpr char kDigits[] = "0123456789";
    at = text.find_first_of(kDigits, at);
    if (at == std::string::npos) return;
    at = text.find_last_not_of(kDigits, at) + 1;
    text.replace(at, text.find_first_not_of(kDigits, at) - at, figure);
  }

  // Moves, removes or repeats it.
  void ChangeLine(std::string& text, size_t at) {
    const auto start_of_line = [&](size_t place) { return text.rfind('\n', place) + 1; };
    at = start_of_line(at);
    const std::string line = text.substr(at, text.find('\n', at) + 1 - at);
    if (Below(2) == 0) text.erase(at, line.size());
    at = start_of_line(Below(text.size() + 1));
    for (size_t n = Below(8) == 0 ? Below(300) : Below(2); n > 0; --n) text.insert(at, line);
  }

  void ChangeWord(std::string& bytes, size_t at) {
    const size_t size = Below(3) == 0 ? 4 : 8;
    at -= at % size;
    if (at + size > bytes.size()) return;
    uint64_t word = 0;
    std::memcpy(&word, &bytes[at], size);
    word = Change(word);
    std::memcpy(&bytes[at], &word, size);
  }

  void ChangeVarint(std::string& bytes, size_t at) {
    const auto goes_on = [&](size_t place) {
      return place < bytes.size() && (bytes[place] & 0x80) != 0;
    };
    size_t end = at;
    while (at > 0 && goes_on(at - 1)) --at;
    while (goes_on(end)) ++end;
    uint8_t varint[10];
    uint8_t* last =
        google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(Change(bytes[at]), varint);
    bytes.replace(at, end + 1 - at, std::string(varint, last));
  }

  std::mt19937_64 random_;
};

}  // namespace

void Mutate(std::string& input, bool is_message, unsigned int seed) {
  Mutator mutator(seed);
  for (size_t n = 1 + mutator.Below(3); n > 0; --n)
    is_message ? mutator.ChangeMessage(input) : mutator.ChangeBytes(input);
}

}  // namespace jvmtap::fuzz
