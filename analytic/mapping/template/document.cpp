#include "analytic/mapping/template/document.hpp"

#include <glob.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "analytic/mapping/template/jinja.hpp"
#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/io/file.hpp"

namespace tpusim::mapping {
namespace {

using expression::Call;
using expression::Scope;
using expression::Value;

constexpr int kDeepestInclude = 12;
constexpr std::size_t kMostIncludedBytes = std::size_t{4} << 20U;
constexpr std::size_t kMostIncludedValues = 200'000;
constexpr std::size_t kMostFileLookups = 2000;
constexpr std::string_view kIncludedTag = "include_loaded";

std::vector<std::string> paths_on_disk(const std::string& pattern) {
    std::error_code ignored;
    if (std::filesystem::exists(pattern, ignored)) return {pattern};
    glob_t found{};
    std::vector<std::string> paths;
    if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
        paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
    globfree(&found);
    return paths;
}

std::string folder_of(const std::string& path) {
    return std::filesystem::path(path).parent_path().string();
}

Value value_of_variable(const std::string& text) {
    try {
        Value value = Scope().evaluate(expression::parse(text, expression::Dialect::python));
        if (value.kind() != Value::Kind::unknown) return value;
    } catch (const InputError&) {
        // A path or a word.
    }
    return Value::of_text(text);
}

/// What `into` lacks comes from `from`. Maps merge in turn, and lists are joined.
void merge_deeply(Yaml& into, Yaml from) {
    if (from.kind == Yaml::Kind::list) {
        for (Yaml& item : from.items) merge_deeply(into, std::move(item));
        return;
    }
    if (from.kind != Yaml::Kind::map) {
        refuse("{}: <<< merges maps only; give it an alias, as in <<<: *base", from.place);
    }
    std::unordered_map<std::string, std::size_t> own;
    for (std::size_t i = 0; i < into.keys.size(); ++i) own.emplace(into.keys[i], i);
    for (std::size_t i = 0; i < from.keys.size(); ++i) {
        Yaml& value = from.items[i];
        const auto found = own.find(from.keys[i]);
        if (found == own.end()) {
            into.keys.push_back(from.keys[i]);
            into.items.push_back(std::move(value));
            continue;
        }
        Yaml& kept = into.items[found->second];
        if (kept.tag == "nomerge" || kept.kind != value.kind) continue;
        if (kept.kind == Yaml::Kind::list) {
            kept.items.insert(kept.items.end(), value.items.begin(), value.items.end());
        } else if (kept.kind == Yaml::Kind::map) {
            merge_deeply(kept, std::move(value));
        }
    }
}

/// "source:line" in a rendering, as the place that the line came from.
std::string written_place(std::string_view line, const Rendered& rendered) {
    const auto number =
        static_cast<std::size_t>(std::max<Count>(parse_integer(line).value_or(1), 1));
    for (std::size_t i = std::min(number, rendered.places.size()); i-- > 0;) {
        if (!rendered.places[i].empty()) return rendered.places[i];
    }
    return "";
}

void restore_places(Yaml& yaml, const Rendered& rendered) {
    std::string place = written_place(yaml.place.substr(yaml.place.rfind(':') + 1), rendered);
    if (!place.empty()) yaml.place = std::move(place);
    for (Yaml& item : yaml.items) restore_places(item, rendered);
}

Yaml parse_rendered(const Rendered& rendered, const std::string& path) {
    try {
        Yaml root = Yaml::parse(rendered.text, path);
        restore_places(root, rendered);
        return root;
    } catch (const InputError& error) {
        const std::string_view message = error.what();
        const std::size_t colon = message.find(": ", path.size());
        if (colon == path.size() || colon == std::string_view::npos) throw;
        const std::string place =
            written_place(message.substr(path.size() + 1, colon - path.size() - 1), rendered);
        refuse("{}: once the template is rendered{}", place.empty() ? path : place,
               message.substr(colon));
    }
}

class DocumentLoader {
public:
    explicit DocumentLoader(const IncludedFiles& files) : files_(files) {}

    Yaml parse(std::string_view text, const std::string& path, const Scope& variables) {
        Yaml root;
        if (is_template(text)) {
            Rendered rendered;
            render(text, path, variables, rendered);
            root = parse_rendered(rendered, path);
        } else {
            root = Yaml::parse(text, path);
        }
        resolve_includes(root, path, variables);
        return root;
    }

private:
    struct Inclusion {
        std::vector<Yaml> documents;
        bool is_list = false;
    };

    /// The file that is being rendered.
    struct Including {
        const std::string& path;
        Rendered& out;
    };

    void render(std::string_view text, const std::string& path, const Scope& variables,
                Rendered& out) {
        const Including including{path, out};
        Scope scope = variables.inner([&](const Call& call, const Scope& caller) {
            return file_function(call, caller, including);
        });
        const std::size_t folders = folders_.size();
        render_template(text, path, scope, out);
        folders_.resize(folders);
    }

    std::optional<Value> file_function(const Call& call, const Scope& caller, const Including& in) {
        if (call.name == "include" || call.name == "include_all" || call.name == "include_text") {
            return include(call, caller, in);
        }
        if (call.name == "cwd") {
            call.takes(0, 0);
            std::error_code ignored;
            return Value::of_text(folder_of(std::filesystem::absolute(in.path, ignored).string()));
        }
        if (call.name != "path_exists" && call.name != "find_path" && call.name != "add_to_path") {
            return std::nullopt;
        }
        call.takes(1, 1);
        const std::string& pattern = call.arguments[0].text();
        if (call.name == "path_exists") return Value::of_truth(!search(pattern, in.path).empty());
        const std::vector<std::string> paths = find(pattern, in.path);
        std::error_code ignored;
        if (call.name == "find_path") {
            return Value::of_text(std::filesystem::absolute(paths[0], ignored).string());
        }
        folders_.insert(folders_.end(), paths.begin(), paths.end());
        return Value::of_text("");
    }

    /// An included file sees the caller's variables, and the call's keywords.
    Value include(const Call& call, const Scope& caller, const Including& in) {
        const Call positional{call.name, call.arguments, Value::of_map({}, {})};
        positional.takes(1, call.name == "include_text" ? 1 : 2);
        Scope scope = caller.inner();
        for (const std::string& key : call.keywords.keys())
            scope.set(key, *call.keywords.find(key));
        const std::vector<std::string> paths = find(call.arguments[0].text(), in.path);
        if (call.name == "include_text") {
            for (const std::string& path : paths) {
                if (&path != paths.data()) in.out.append("\n", path, 1);
                within(path, [&](const std::string& text) { render(text, path, scope, in.out); });
            }
            return Value::of_text("");
        }
        if (call.name == "include" && paths.size() > 1) {
            refuse("include finds both {} and {}; name one, or use include_all", paths[0],
                   paths[1]);
        }
        Inclusion inclusion{load(paths, scope), paths.size() > 1};
        inclusions_.push_back(std::move(inclusion));
        // The template may go on with more keys, as in {{MODEL}}.workload.
        return Value::of_text(
            fmt::format("!{} {}.{}", kIncludedTag, inclusions_.size() - 1,
                        call.arguments.size() == 2 ? call.arguments[1].text() : ""));
    }

    std::vector<Yaml> load(const std::vector<std::string>& paths, const Scope& scope) {
        std::vector<Yaml> documents;
        for (const std::string& path : paths) {
            within(path, [&](const std::string& text) {
                documents.push_back(parse(text, path, scope));
                count_values(documents.back(), 0);
            });
        }
        return documents;
    }

    void within(const std::string& path, const std::function<void(const std::string&)>& work) {
        if (++depth_ > kDeepestInclude) {
            refuse("includes nest deeper than {}; does {} include itself?", kDeepestInclude, path);
        }
        const std::string text = files_.read(path);
        bytes_ += text.size();
        if (bytes_ > kMostIncludedBytes) refuse("included files add up to over 4 MiB, the limit");
        work(text);
        --depth_;
    }

    /// In the folder of the file that asks, and in those that add_to_path has named.
    std::vector<std::string> search(const std::string& pattern, const std::string& asker) {
        std::vector<std::string> folders = {folder_of(asker)};
        folders.insert(folders.end(), folders_.begin(), folders_.end());
        std::vector<std::string> paths;
        std::vector<std::filesystem::path> seen;
        for (const std::string& folder : folders) {
            lookups_ += 1;
            for (std::string& path :
                 files_.matching((std::filesystem::path(folder) / pattern).string())) {
                if (++lookups_ > kMostFileLookups) break;
                std::error_code ignored;
                auto whole = std::filesystem::weakly_canonical(
                    std::filesystem::absolute(path, ignored), ignored);
                if (std::find(seen.begin(), seen.end(), whole) != seen.end()) continue;
                seen.push_back(std::move(whole));
                paths.push_back(std::move(path));
            }
            if (lookups_ > kMostFileLookups)
                refuse("it looks for over {} files, the limit", kMostFileLookups);
        }
        return paths;
    }

    std::vector<std::string> find(const std::string& pattern, const std::string& asker) {
        std::vector<std::string> paths = search(pattern, asker);
        if (paths.empty()) {
            refuse("no file matches '{}'; give its path from this file, or call add_to_path",
                   printable(pattern));
        }
        return paths;
    }

    void count_values(const Yaml& yaml, int depth) {
        constexpr int kDeepestValue = 64;
        values_ += 1 + yaml.text.size() / 64;
        if (values_ > kMostIncludedValues || depth > kDeepestValue) {
            refuse("includes expand to over {} values or {} levels, the limits",
                   grouped(kMostIncludedValues), kDeepestValue);
        }
        for (const Yaml& item : yaml.items) count_values(item, depth + 1);
    }

    /// "3.workload.einsums": some keys of an inclusion.
    Yaml included(const Yaml& reference) {
        const std::vector<std::string_view> keys = split(reference.text, '.');
        const Count index = parse_integer(keys[0]).value_or(-1);
        if (index < 0 || index >= static_cast<Count>(inclusions_.size())) {
            refuse("'{}' names no included file; use include()", excerpt(reference.text));
        }
        Yaml list{Yaml::Kind::list, reference.place};
        for (const Yaml& document : inclusions_[index].documents) {
            const Yaml* part = &document;
            for (std::size_t i = 1; i < keys.size(); ++i) {
                if (!keys[i].empty()) part = &(*part)[keys[i]];
            }
            count_values(*part, 0);
            list.items.push_back(*part);
        }
        return inclusions_[index].is_list ? list : list.items[0];
    }

    void resolve_includes(Yaml& yaml, const std::string& path, const Scope& variables) {
        if (yaml.kind == Yaml::Kind::scalar &&
            (yaml.tag == kIncludedTag || yaml.tag == "include")) {
            yaml = refusing_at([&] { return yaml.place; },
                               [&] {
                                   if (yaml.tag == kIncludedTag) return included(yaml);
                                   return load({find(yaml.text, path)[0]}, variables)[0];
                               });
            return;
        }
        for (Yaml& item : yaml.items) resolve_includes(item, path, variables);
        const auto key = std::find(yaml.keys.begin(), yaml.keys.end(), "<<<");
        if (key == yaml.keys.end()) return;
        const auto item = yaml.items.begin() + (key - yaml.keys.begin());
        Yaml defaults = std::move(*item);
        yaml.items.erase(item);
        yaml.keys.erase(key);
        merge_deeply(yaml, std::move(defaults));
    }

    const IncludedFiles& files_;
    std::vector<std::string> folders_;
    std::vector<Inclusion> inclusions_;
    int depth_ = 0;
    std::size_t bytes_ = 0;
    std::size_t values_ = 0;
    std::size_t lookups_ = 0;
};

}  // namespace

IncludedFiles IncludedFiles::on_disk() { return {paths_on_disk, read_small_text}; }

Yaml parse_document(std::string_view text, const std::string& path,
                    const TemplateVariables& variables, const IncludedFiles& files) {
    Scope scope(expression::Dialect::jinja);
    for (const auto& [name, value] : variables) scope.set(name, value_of_variable(value));
    return DocumentLoader(files).parse(text, path, scope);
}

Yaml load_document(const std::string& path, const TemplateVariables& variables) {
    return parse_document(read_small_text(path), path, variables);
}

}  // namespace tpusim::mapping
