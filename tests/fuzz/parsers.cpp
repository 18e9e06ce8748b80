#include <cmath>
#include <optional>

#include "isa/base/text.hpp"
#include "isa/check/check.hpp"
#include "isa/formats/assembly.hpp"
#include "isa/formats/binary.hpp"
#include "isa/formats/bundle.hpp"
#include "isa/formats/crc32.hpp"
#include "isa/io/csv.hpp"
#include "isa/io/file.hpp"
#include "isa/machine/config.hpp"
#include "isa/machine/units.hpp"
#include "tests/fuzz/targets.hpp"

namespace tpusim::fuzz {
namespace {

/// `fp16(0 * 99999999)` is sound, but printing its bytes would take up the whole run.
constexpr std::size_t kLargestPrinted = 1 << 14;

void check_and_round_trip(const Program& program) {
    for (const Machine& machine : machines()) accepts([&] { check_program(program, machine); });
    const std::string bytes = encode_program(program);
    if (bytes.size() > kLargestPrinted) return;
    demand(decode_program(bytes, "encoded") == program, "a prog.bin reads back as it was written");
    demand(assemble(disassemble(program), "printed") == program,
           "disassembly assembles to an equal program");
}

void overwrite(std::string& bytes, std::size_t at, std::size_t size, std::uint64_t value) {
    for (std::size_t i = 0; i < size; ++i) bytes[at + i] = static_cast<char>(value >> (8 * i));
}

/// A mutation almost never keeps the checksum right, so the decoder behind it would go untried.
std::string resealed(std::string bytes) {
    constexpr std::size_t kLengthAt = 12;
    constexpr std::size_t kSmallest = 24;
    if (bytes.size() < kSmallest) return bytes;
    overwrite(bytes, kLengthAt, 8, bytes.size());
    const std::size_t covered = bytes.size() - 4;
    overwrite(bytes, covered, 4, crc32(std::string_view(bytes).substr(0, covered)));
    return bytes;
}

void read_quantity(std::string_view text, Measure measure) {
    constexpr double kClockHz = 1e9;
    double value = 0;
    if (!accepts([&] { value = parse_measure(text, measure, kClockHz); })) return;
    demand(std::isfinite(value), "a quantity is finite");
    // Sizes and counts are printed whole.
    const double slack = 0.5 + std::abs(value) * 1e-5;
    if (std::abs(value) > 1e30 || std::abs(value) < 1e-30) return;
    const double again = parse_measure(measure_text(value, measure, kClockHz), measure, kClockHz);
    demand(std::abs(again - value) <= slack, "a quantity reads back as it was printed");
}

void read_assignments(std::string_view text) {
    static const std::vector<Config> configs = {Config::load("kohakutpu"), Config::load("h200")};
    for (Config config : configs) {
        accepts([&] {
            for (const std::string_view line : split(trim(text), '\n')) config.assign(line);
            demand(config.resolve().clock_hz > 0, "a machine has a clock");
        });
    }
}

void read_cells(const Csv& table) {
    // Enough to reach every kind of cell, and a refusal costs a microsecond or ten.
    int budget = 32;
    for (const CsvRow& row : table.rows()) {
        demand(!row.cells.empty(), "blank rows are dropped");
        for (std::size_t column = 0; column <= row.cells.size() && budget-- > 0; ++column) {
            std::optional<double> real;
            std::optional<Count> whole;
            accepts([&] { real = table.real(row, column, "cell"); });
            accepts([&] { whole = table.integer(row, column, "cell"); });
            demand(!real || std::isfinite(*real), "a number is finite");
            demand(!real || !whole || static_cast<double>(*whole) == *real,
                   "a cell has one value, whole or real");
        }
    }
}

}  // namespace

const std::vector<Machine>& machines() {
    static const std::vector<Machine> all = {load_machine("kohakutpu"), load_machine("kohakutpu-4"),
                                             load_machine("h200")};
    return all;
}

void binary(std::string_view input) {
    Program program;
    accepts([&] { program = decode_program(input, "input"); });
    const std::string bytes = resealed(std::string(input));
    if (accepts([&] { program = decode_program(bytes, "input"); })) check_and_round_trip(program);
}

void assembly(std::string_view input) {
    Program program;
    const std::string text = plain_text(std::string(input));
    if (accepts([&] { program = assemble(text, "input"); })) check_and_round_trip(program);
}

void bundle(std::string_view input) {
    for (const Machine& machine : machines()) {
        Program program;
        if (!accepts([&] { program = import_bundle(input, "input", machine); })) continue;
        check_and_round_trip(program);
        demand(import_bundle(input, "input", machine, HostData::drop).stages == program.stages,
               "dropping the data keeps the stages");
    }
}

void units(std::string_view input) {
    using enum Measure;
    if (input.find('=') != std::string_view::npos) return read_assignments(input);
    for (const Measure measure : {count, ratio, time, size, bandwidth, frequency, energy}) {
        read_quantity(input, measure);
    }
}

void csv(std::string_view input) {
    std::optional<Csv> table;
    if (!accepts([&] { table = Csv::parse(std::string(input), "input"); })) return;
    accepts([&] { table->take_header({"name", "time_ns"}); });
    read_cells(*table);
}

}  // namespace tpusim::fuzz
