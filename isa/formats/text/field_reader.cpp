#include "isa/formats/text/field_reader.hpp"

#include "isa/formats/base64.hpp"

namespace tpusim {

std::size_t FieldReader::choice(const std::vector<std::string>& words) {
    const std::string word = lowercase(scanner_.word());
    const auto found = std::find(words.begin(), words.end(), word);
    if (found == words.end()) refuse("'{}' is no choice; {}", excerpt(word), suggest(word, words));
    return found - words.begin();
}

void FieldReader::read(bool& value) { value = choice({"false", "true", "0", "1"}) % 2 == 1; }

void FieldReader::read(double& value) {
    const std::string_view word = scanner_.signed_word();
    if (word.empty()) scanner_.unexpected("a number");
    const std::optional<double> number = parse_real(word);
    if (!number) refuse("'{}' is no finite number; write it as 1.5 or 2e-3", excerpt(word));
    value = *number;
}

void FieldReader::read(NumberFormat& value) {
    const std::string_view word = scanner_.word();
    const std::optional<NumberFormat> format = parse_number_format(word);
    if (!format) {
        refuse("'{}' is no number format; use {}", excerpt(word), format_choices());
    }
    value = *format;
}

void FieldReader::read(Coord& cell) {
    const auto coordinate = [&] {
        const Count value = read_constant(scanner_, scope_);
        if (value != static_cast<int>(value)) {
            refuse("{} is outside any layout; give a unit's (x,y)", value);
        }
        return static_cast<int>(value);
    };
    if (!scanner_.accept('(')) scanner_.unexpected("a unit such as (1,1)");
    cell.x = coordinate();
    scanner_.expect(',');
    cell.y = coordinate();
    scanner_.expect(')');
}

void FieldReader::read(Window& window) {
    if (!scanner_.word_precedes('(') || !scanner_.accept_keyword(schema::kRecord<Window>.keyword)) {
        return read(window.address);
    }
    scanner_.expect('(');
    read(window.address);
    fields(window);
    scanner_.expect(')');
}

void FieldReader::read(Destination& destination) {
    if (!scanner_.word_precedes('(') ||
        !scanner_.accept_keyword(schema::kRecord<Transfer>.keyword)) {
        return read(destination.emplace<Window>());
    }
    in_brackets(destination.emplace<Transfer>());
}

void FieldReader::read(ChipRange& chips) {
    if (!scanner_.accept('(')) {
        chips = {read_constant(scanner_, scope_), 1};
        return;
    }
    fields(chips);
    scanner_.expect(')');
}

void FieldReader::append_elements(std::vector<std::uint8_t>& data) {
    constexpr Bytes kMostRepeated{Count{1} << 28};
    double number = 0;
    read(number);
    std::array<std::uint8_t, sizeof(float)> element{};
    encode_doubles(data_format_, &number, element.data(), 1);
    const Bytes size = element_bytes(data_format_);
    Count times = 1;
    if (scanner_.accept('*')) {
        const std::string_view word = scanner_.word();
        times = parse_integer(word).value_or(0);
        if (times < 1) refuse("'{}' is no count; write VALUE * TIMES, as 1.5 * 64", excerpt(word));
        repeated_ += size * times;
    }
    if (repeated_ > kMostRepeated) {
        refuse("repeated values come to over {}, the limit; leave the data out to run for timing",
               binary_size(kMostRepeated));
    }
    for (Count i = 0; i < times; ++i) {
        data.insert(data.end(), element.begin(), element.begin() + size.count());
    }
}

void FieldReader::read(std::vector<std::uint8_t>& data) {
    data_format_ = NumberFormat::fp16;
    if (!scanner_.word_precedes('(')) scanner_.unexpected(R"(fp16(1, 2.5) or base64("..."))");
    if (scanner_.accept_keyword("base64")) {
        scanner_.expect('(');
        std::string text;
        while (scanner_.peek() == '"') text += scanner_.name();
        scanner_.expect(')');
        data = decode_base64(text);
        return;
    }
    read(data_format_);
    if (!is_elementwise(data_format_)) {
        refuse("{} comes in blocks; give it as base64", name(data_format_));
    }
    scanner_.expect('(');
    while (!scanner_.accept(')')) {
        append_elements(data);
        scanner_.accept(',');
    }
}

}  // namespace tpusim
