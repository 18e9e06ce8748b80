#include "sim/sweep/run/folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"
#include "isa/io/input_guard.hpp"
#include "sim/sweep/score/designs.hpp"
#include "sim/sweep/table/files.hpp"

namespace tpusim::sweep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPlanFile = "sweep.json";
constexpr std::string_view kLockFile = "sweep.lock";
constexpr std::string_view kCsvFile = "results.csv";
constexpr std::string_view kJsonLinesFile = "results.jsonl";
constexpr std::string_view kDesignsFile = "designs.csv";
constexpr std::string_view kJournals = "journal";
constexpr std::string_view kJournalFormat = "tpusim-sweep-journal";
constexpr mode_t kFileMode = 0666;

[[noreturn]] void cannot_write(const std::string& path, const std::string& reason) {
    refuse("{}: cannot write: {}; free some space, or choose another folder", path, reason);
}

void make_folder(const std::string& path) {
    std::error_code error;
    fs::create_directories(path, error);
    if (error) cannot_write(path, error.message());
}

void apply_record(const Json& record, Table& table) {
    const Count index = record["point"].integer();
    if (index < 0 || index >= std::ssize(table.rows)) return;
    Outcome outcome;
    if (const Json* error = record.find("error")) {
        outcome = {.error = error->text(), .died = record.find("died") != nullptr};
    } else {
        outcome.figures = point_figures_from_json(record["figures"]);
    }
    Outcome& held = table.rows[index].by(model_named(record["model"].text()));
    if (!held.finished()) held = std::move(outcome);
}

std::optional<Json> parse_line(const std::string& line) {
    try {
        return Json::parse(line, "");
    } catch (const InputError&) {
        return std::nullopt;
    }
}

}  // namespace

Folder::Folder(const std::string& path) : name_(path) {
    if (path.empty() || path == "-") refuse("a sweep's output is a folder; name one");
    std::error_code error;
    root_ = fs::weakly_canonical(fs::absolute(path) / "", error);
    if (error) refuse("{}: {}; choose another folder", path, error.message());
    if (root_.size() > 1 && root_.ends_with('/')) root_.pop_back();
    for (const std::string_view kept : {kPlanFile, kJournals})
        InputGuard::note_input(this->path(kept));
}

Folder::~Folder() {
    if (lock_ >= 0) ::close(lock_);
}

std::string Folder::path(std::string_view name) const { return fs::path(root_) / name; }

std::string Folder::subfolder(std::string_view name) const {
    make_folder(path(name));
    return path(name);
}

void Folder::claim() {
    std::error_code ignored;
    if (fs::exists(root_, ignored) && !fs::is_directory(root_, ignored)) {
        refuse("{}: is a file, and a sweep's output is a folder; name another", name_);
    }
    make_folder(root_);
    if (!has_plan() && !fs::exists(path(kLockFile), ignored) && !fs::is_empty(root_, ignored)) {
        refuse("{}: holds files and no sweep; name a new or an empty folder", name_);
    }
    lock_ = ::open(path(kLockFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, kFileMode);
    if (lock_ < 0) cannot_write(name_, std::strerror(errno));
    // Workers do not inherit this kind of lock. Some cluster file systems have no locks at all.
    if (::lockf(lock_, F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN)) {
        refuse("{}: another tpusim is running this sweep; wait for it, or look with --partial",
               name_);
    }
}

bool Folder::has_plan() const {
    std::error_code ignored;
    return fs::exists(path(kPlanFile), ignored);
}

Plan Folder::plan() const {
    if (!has_plan()) refuse("{}: holds no sweep; name the folder that -o named", name_);
    std::string file = path(kPlanFile);
    const Json json = Json::parse(read_text(file), file);
    return refusing_at([&] { return file; }, [&] { return plan_from_json(json); });
}

void Folder::store(const Plan& plan) const {
    InputGuard::rewrite(path(kPlanFile), plan_json(plan).pretty());
}

void Folder::discard_work() const {
    for (const std::string_view name : {kJournals, kCsvFile, kJsonLinesFile, kDesignsFile}) {
        std::error_code error;
        fs::remove_all(path(name), error);
        if (error) cannot_write(path(name), error.message());
    }
}

void Folder::read_journals(Table& table, std::string_view writer) {
    if (identity_.empty()) identity_ = table.plan.identity();
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(path(kJournals), absent)) {
        const std::string name = entry.path().filename();
        if (name.starts_with(writer) && name.ends_with(".jsonl")) read_journal(entry.path(), table);
    }
}

void Folder::read_journal(const std::string& file, Table& table) {
    Count& position = read_bytes_[file];
    std::ifstream stream(file, std::ios::binary);
    if (!stream) refuse("{}: cannot read: {}", file, std::strerror(errno));
    stream.seekg(position);
    // A last line with no end is still being written, or was cut short. The point of a damaged
    // line is run again.
    for (std::string line; std::getline(stream, line) && !stream.eof();
         position += std::ssize(line) + 1) {
        const std::optional<Json> record = parse_line(line);
        if (position == 0) {
            if (!record) return;
            refusing_at([&] { return file; }, [&] { require_format(*record, kJournalFormat); });
            if ((*record)["sweep"].text() != identity_) return;
        } else if (record) {
            refusing_at([&] { return file; }, [&] { apply_record(*record, table); });
        }
    }
}

void Folder::write_results(const Table& table) const {
    write_csv(table, path(kCsvFile));
    write_json_lines(table, path(kJsonLinesFile));
    if (Designs(table.plan).groups_points()) return write_designs_csv(table, path(kDesignsFile));
    // An earlier run may have scored the same points together.
    std::error_code ignored;
    fs::remove(path(kDesignsFile), ignored);
}

Journal::Journal(const Folder& folder, const Plan& plan, std::string_view writer) {
    const std::string journals = folder.subfolder(kJournals);
    for (int run = 1; file_ < 0; ++run) {
        path_ = fmt::format("{}/{}{}.jsonl", journals, writer, run);
        file_ = ::open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kFileMode);
        if (file_ < 0 && errno != EEXIST) cannot_write(path_, std::strerror(errno));
    }
    append(format_header(kJournalFormat).set("sweep", plan.identity()));
}

Journal::~Journal() { ::close(file_); }

void Journal::record(Model model, Count index, const Outcome& outcome) {
    Json line = Json::object().set("point", index).set("model", model_name(model));
    if (outcome.figures) {
        line.set("figures", point_figures_json(*outcome.figures));
    } else {
        line.set("error", outcome.error);
    }
    if (outcome.died) line.set("died", true);
    append(line);
}

void Journal::append(const Json& line) {
    const std::string text = line.compact() + "\n";
    for (std::string_view left = text; !left.empty();) {
        const ssize_t written = ::write(file_, left.data(), left.size());
        if (written < 0 && errno != EINTR) cannot_write(path_, std::strerror(errno));
        if (written > 0) left.remove_prefix(written);
    }
}

}  // namespace tpusim::sweep
