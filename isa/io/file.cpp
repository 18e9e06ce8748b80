#include "isa/io/file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/base/utf8.hpp"
#include "isa/io/input_guard.hpp"

namespace tpusim {
namespace {

constexpr Bytes kLargestFile{Count{2} << 30};
constexpr Bytes kLargestTextFile{Count{64} << 20};

std::string from_utf16(std::string_view bytes, bool big_endian) {
    const auto unit = [&](std::size_t at) -> std::uint32_t {
        return static_cast<unsigned char>(bytes[at + (big_endian ? 0 : 1)]) * 256U +
               static_cast<unsigned char>(bytes[at + (big_endian ? 1 : 0)]);
    };
    std::string text;
    for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
        std::uint32_t code = unit(at);
        if ((code & 0xfc00U) == 0xd800 && at + 3 < bytes.size()) {
            at += 2;
            code = 0x10000 + ((code & 0x3ffU) << 10U) + (unit(at) & 0x3ffU);
        }
        append_utf8(text, code);
    }
    return text;
}

struct StreamCloser {
    void operator()(std::FILE* stream) const { std::fclose(stream); }
};

std::string read_up_to(const std::string& path, Bytes limit) {
    const std::unique_ptr<std::FILE, StreamCloser> stream(std::fopen(path.c_str(), "rb"));
    if (!stream) refuse("{}: cannot read: {}; check the path", path, std::strerror(errno));
    struct stat status {};
    fstat(fileno(stream.get()), &status);
    if (S_ISDIR(status.st_mode)) refuse("{}: is a folder; name a file", path);
    if (S_ISREG(status.st_mode)) InputGuard::note_input(path);
    std::string bytes;
    std::size_t chunk = std::max<std::size_t>(static_cast<std::size_t>(status.st_size) + 1, 4096);
    while (std::feof(stream.get()) == 0) {
        const std::size_t filled = bytes.size();
        if (static_cast<Count>(filled + chunk) > limit.count() + 1) {
            refuse(
                "{}: is over {}, the limit for this kind of input; check that it is the right file",
                path, binary_size(limit));
        }
        bytes.resize(filled + chunk);
        bytes.resize(filled + std::fread(bytes.data() + filled, 1, chunk, stream.get()));
        if (std::ferror(stream.get()) != 0)
            refuse("{}: cannot read: {}", path, std::strerror(errno));
        // A pipe's size is not known: read twice as much each time, up to one byte past the limit.
        const std::size_t room = limit.count() + 1 - bytes.size();
        chunk = std::max<std::size_t>(1, std::min(bytes.size(), room));
    }
    return bytes;
}

}  // namespace

bool is_binary(std::string_view text) {
    // Random bytes have one such character in ten, and text next to none.
    constexpr std::size_t kSample = 4096;
    constexpr std::ptrdiff_t kOneIn = 32;
    const std::string_view start = text.substr(0, kSample);
    const auto controls = std::ranges::count_if(
        start, [](char byte) { return byte >= 0 && byte < ' ' && (byte < '\t' || byte > '\r'); });
    return text.find('\0') != std::string_view::npos ||
           (controls > 1 && controls * kOneIn > std::ssize(start));
}

std::string read_file(const std::string& path) { return read_up_to(path, kLargestFile); }

std::string read_small_text(const std::string& path) {
    std::string text = plain_text(read_up_to(path, kLargestTextFile));
    if (is_binary(text))
        refuse("{}: is a binary file of an unknown kind, where text was expected; check the path",
               path);
    return text;
}

std::string plain_text(std::string bytes) {
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
        bytes = from_utf16(std::string_view(bytes).substr(2), bytes[0] == '\xfe');
    }
    if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
    if (bytes.find('\r') == std::string::npos) return bytes;
    std::string text;
    text.reserve(bytes.size());
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        if (bytes[i] != '\r') {
            text += bytes[i];
        } else if (i + 1 == bytes.size() || bytes[i + 1] != '\n') {
            text += '\n';
        }
    }
    return text;
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
    if (is_standard_output()) {
        stream_ = stdout;
        return;
    }
    struct stat status {};
    if (stat(path_.c_str(), &status) == 0) {
        if (!S_ISREG(status.st_mode)) {
            // A pipe or a device cannot be replaced, so it is written in place.
            stream_ = std::fopen(path_.c_str(), "wb");
            if (stream_ == nullptr) fail();
            return;
        }
        if (access(path_.c_str(), W_OK) != 0) fail();
        if (char* target = realpath(path_.c_str(), nullptr)) {
            path_ = target;
            std::free(target);
        }
    }
    // Only a trial: a run that is killed before it writes then leaves nothing behind.
    open_scratch();
    std::fclose(std::exchange(stream_, nullptr));
    std::remove(std::exchange(scratch_path_, {}).c_str());
    InputGuard::note_output(this, path_);
}

OutputFile::~OutputFile() {
    InputGuard::forget_output(this);
    if (stream_ != nullptr && stream_ != stdout) std::fclose(stream_);
    if (!scratch_path_.empty()) std::remove(scratch_path_.c_str());
}

void OutputFile::open_scratch() {
    if (path_.empty()) refuse("an output path is empty; name a file, or - for standard output");
    const std::string scratch = fmt::format("{}.{}.partial", path_, getpid());
    stream_ = std::fopen(scratch.c_str(), "wb");
    if (stream_ == nullptr) fail();
    scratch_path_ = scratch;
}

void OutputFile::fail() const {
    refuse("{}: cannot write: {}; choose another path", path_, std::strerror(errno));
}

void OutputFile::write(std::string_view bytes) {
    if (stream_ == nullptr) open_scratch();
    if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size())
        fail();
}

void OutputFile::commit() {
    if (stream_ == nullptr) open_scratch();
    if (std::fflush(stream_) != 0) fail();
    if (scratch_path_.empty()) return;
    if (std::rename(scratch_path_.c_str(), path_.c_str()) != 0) fail();
    scratch_path_.clear();
    InputGuard::forget_output(this);
}

void write_file(const std::string& path, std::string_view bytes) {
    OutputFile file(path);
    file.write(bytes);
    file.commit();
}

}  // namespace tpusim
