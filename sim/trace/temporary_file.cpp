#include "sim/trace/temporary_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "isa/base/error.hpp"

namespace tpusim::trace {
namespace {

std::string temporary_folder() {
    const char* folder = std::getenv("TMPDIR");
    return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

[[noreturn]] void temporary_file_failed() {
    refuse(
        "{}: cannot hold the trace's temporary file: {}; set TMPDIR to another folder, or narrow "
        "the trace with --trace-cycles",
        temporary_folder(), std::strerror(errno));
}

}  // namespace

TemporaryFile::~TemporaryFile() {
    if (file_ >= 0) close(file_);
}

Count TemporaryFile::append(const void* bytes, std::size_t size) {
    if (file_ < 0) {
        std::string path = temporary_folder() + "/tpusim-trace-XXXXXX";
        file_ = mkstemp(path.data());
        if (file_ < 0) temporary_file_failed();
        unlink(path.c_str());
    }
    // A short write sets no error of its own.
    errno = ENOSPC;
    const auto count = static_cast<Count>(size);
    if (pwrite(file_, bytes, size, size_) != count) temporary_file_failed();
    return std::exchange(size_, size_ + count);
}

void TemporaryFile::read(Count position, void* bytes, std::size_t size) const {
    if (pread(file_, bytes, size, position) != static_cast<Count>(size)) temporary_file_failed();
}

}  // namespace tpusim::trace
