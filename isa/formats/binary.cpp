#include "isa/formats/binary.hpp"

#include "isa/base/context.hpp"
#include "isa/formats/binary_decoder.hpp"
#include "isa/formats/binary_encoder.hpp"
#include "isa/formats/crc32.hpp"

namespace tpusim {
namespace {

/// No text starts like this, and a copy that changes line ends breaks it.
constexpr std::string_view kMagic = "\x89TPU\r\n\x1a\n";
constexpr std::size_t kVersionBytes = 4;
constexpr std::size_t kLengthBytes = 8;
constexpr std::size_t kHeaderBytes = kMagic.size() + kVersionBytes + kLengthBytes;
constexpr std::size_t kChecksumBytes = 4;

std::string little_endian(std::uint64_t value, std::size_t size) {
    std::string bytes;
    for (std::size_t i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
    return bytes;
}

std::uint64_t from_little_endian(std::string_view bytes) {
    std::uint64_t value = 0;
    for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
        value = value << 8U | static_cast<std::uint8_t>(*byte);
    }
    return value;
}

std::string_view verified_body(std::string_view bytes) {
    if (!kMagic.starts_with(bytes.substr(0, kMagic.size()))) {
        refuse("it does not start as a prog.bin does; if it was copied as text, copy it as binary");
    }
    if (bytes.size() < kHeaderBytes + kChecksumBytes) {
        refuse("it is cut short at {} bytes; copy or compile it again", bytes.size());
    }
    const std::uint64_t version = from_little_endian(bytes.substr(kMagic.size(), kVersionBytes));
    if (version == 0 || version > kProgramFormatVersion) {
        refuse(
            "its format version is {}, and this tpusim reads up to {}; use a newer tpusim, or "
            "compile it again with this one",
            version, kProgramFormatVersion);
    }
    const std::uint64_t length =
        from_little_endian(bytes.substr(kHeaderBytes - kLengthBytes, kLengthBytes));
    if (length != bytes.size()) {
        refuse("it is {}: it has {} bytes, and its header says {}; copy or compile it again",
               length > bytes.size() ? "cut short" : "too long", bytes.size(), length);
    }
    const std::string_view covered = bytes.substr(0, bytes.size() - kChecksumBytes);
    if (crc32(covered) != from_little_endian(bytes.substr(covered.size()))) {
        refuse("it is corrupt: its checksum does not match; copy or compile it again");
    }
    return covered.substr(kHeaderBytes);
}

}  // namespace

std::string encode_program(const Program& program) {
    std::string bytes = std::string(kMagic) + little_endian(kProgramFormatVersion, kVersionBytes) +
                        little_endian(0, kLengthBytes);
    BinaryEncoder(bytes).write(program);
    bytes.replace(kHeaderBytes - kLengthBytes, kLengthBytes,
                  little_endian(bytes.size() + kChecksumBytes, kLengthBytes));
    bytes += little_endian(crc32(bytes), kChecksumBytes);
    return bytes;
}

Program decode_program(std::string_view bytes, const std::string& source) {
    Program program;
    refusing_at([&] { return source; },
                [&] { BinaryDecoder(verified_body(bytes)).whole(program); });
    number_instructions(program);
    return program;
}

bool is_binary_program(std::string_view bytes) { return bytes.starts_with(kMagic.front()); }

}  // namespace tpusim
