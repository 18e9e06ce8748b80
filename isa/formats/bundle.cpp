#include "isa/formats/bundle.hpp"

#include <algorithm>

#include "isa/base/context.hpp"
#include "isa/base/text.hpp"
#include "isa/formats/base64.hpp"
#include "isa/formats/limits.hpp"
#include "isa/formats/payload.hpp"
#include "isa/io/json.hpp"
#include "isa/machine/interlink.hpp"

namespace tpusim {
namespace {

/// A bundle is nearly all base64, which the JSON parser would copy twice, a character at a time.
/// So it parses an outline, in which each such string is "#" and its position in `data`.
struct Outline {
    Json json;
    std::vector<std::string_view> data;

    Outline(std::string_view text, const std::string& source) {
        try {
            json = Json::parse(without_data(text), source);
        } catch (const InputError&) {
            // Only the whole text gives the right place for the error.
            data.clear();
            json = Json::parse(text, source);
        }
    }

    [[nodiscard]] std::vector<std::uint8_t> bytes(const Json& value) const {
        if (value.kind() != Json::Kind::string) {
            refuse("\"base64\" is {}; make it a string", excerpt(value.compact()));
        }
        const std::string_view text = value.text();
        const auto at = text.starts_with('#') ? parse_integer(text.substr(1)) : std::nullopt;
        return decode_base64(at && *at >= 0 && *at < std::ssize(data) ? data[*at] : text);
    }

private:
    std::string without_data(std::string_view text) {
        constexpr std::string_view kKey = "\"base64\":";
        constexpr std::size_t kNone = std::string_view::npos;
        std::string outline;
        std::size_t copied = 0;
        for (std::size_t at = text.find(kKey); at != kNone; at = text.find(kKey, at)) {
            at = text.find_first_not_of(" \n\t", at + kKey.size());
            if (at == kNone || text[at] != '"') continue;
            const std::size_t end = text.find('"', ++at);
            const std::string_view content = text.substr(at, end - at);
            if (end == kNone || content.find('\\') != kNone) continue;
            outline.append(text.substr(copied, at - copied)).append("#");
            outline += std::to_string(data.size());
            data.push_back(content);
            at = copied = end;
        }
        return outline.append(text.substr(copied));
    }
};

const std::vector<Json>& list_member(const Json& object, std::string_view key) {
    const Json& list = object[key];
    if (list.kind() != Json::Kind::array) {
        refuse("\"{}\" is {}; make it a list", key, excerpt(list.compact()));
    }
    return list.items();
}

/// Other languages' JSON writers may quote a number, or end it with ".0".
Count whole_number(const Json& value) {
    std::string_view text = value.text();
    if (text.ends_with(".0")) text.remove_suffix(2);
    const std::optional<Count> number = parse_integer(text);
    return schema::limit_number(number ? *number : value.integer());
}

Coord step_unit(const Json& step, const Machine& machine) {
    const Count x = whole_number(step.at(1));
    const Count y = whole_number(step.at(2));
    const Layout& layout = machine.layout;
    const Coord unit{static_cast<int>(std::clamp<Count>(x, -1, layout.width())),
                     static_cast<int>(std::clamp<Count>(y, -1, layout.height()))};
    if (layout.at(unit) != Cell::cluster && layout.at(unit) != Cell::vector) {
        refuse("{} has no unit at ({},{}); use the config of the mesh that it was compiled for",
               machine.name, x, y);
    }
    return unit;
}

void append_merging_code(Body& body, Operation operation) {
    const auto* word = std::get_if<VectorCode>(&operation);
    if (word != nullptr && !body.empty()) {
        auto* code = std::get_if<VectorCode>(&std::get<Instruction>(body.back().content).operation);
        if (code != nullptr && code->address + std::ssize(code->words) == word->address) {
            code->words.push_back(word->words.front());
            return;
        }
    }
    body.push_back({Instruction{std::move(operation)}});
}

Operation flit_operation(const Json& flit, Cell kind, const Machine& machine) {
    if (flit.text().empty()) {
        refuse("found {}; write a payload as a decimal integer", excerpt(flit.compact()));
    }
    const Payload payload = Payload::from_decimal(flit.text());
    return kind == Cell::cluster ? cluster_operation(payload, machine.cluster.l1_bank_entries)
                                 : vector_operation(payload);
}

Kick import_kick(const Json& step, const std::vector<Json>& flits, const Machine& machine) {
    Kick kick{step_unit(step, machine), {}};
    const Count first = whole_number(step.at(3));
    const Count count = whole_number(step.at(4));
    if (first < 0 || count < 0 || count > std::ssize(flits) - first) {
        refuse("it sends {} flits from slot {}, but the artifact has {}; check that it is whole",
               count, first, flits.size());
    }
    kick.body.reserve(count);
    for (Count slot = first; slot < first + count; ++slot) {
        refusing_at([&] { return fmt::format("flits[{}]", slot); },
                    [&] {
                        const Cell kind = machine.layout.at(kick.unit);
                        append_merging_code(kick.body, flit_operation(flits[slot], kind, machine));
                    });
    }
    return kick;
}

MoveWords import_move(const Json& fields) {
    MoveWords move{whole_number(fields["from"]), whole_number(fields["to"])};
    for (const std::string& key : fields.keys()) {
        const std::vector<std::string> known = {"from", "to", "dimensions", "coalesce"};
        if (std::ranges::find(known, key) != known.end()) continue;
        refuse("a move has no \"{}\"; {}", excerpt(key), suggest(key, known));
    }
    for (const Json& dimension : list_member(fields, "dimensions")) {
        if (dimension.items().size() != 3) {
            refuse("a dimension is {}; write [count, from_stride, to_stride]",
                   excerpt(dimension.compact()));
        }
        move.dimensions.push_back({whole_number(dimension.at(0)), whole_number(dimension.at(1)),
                                   whole_number(dimension.at(2))});
    }
    if (const Json* coalesce = fields.find("coalesce")) {
        if (coalesce->kind() != Json::Kind::boolean) {
            refuse(R"("coalesce" is {}; make it true or false)", excerpt(coalesce->compact()));
        }
        move.coalesce = coalesce->text() == "true";
    }
    return move;
}

void import_dispatch_step(const Json& step, const std::vector<Json>& flits, const Machine& machine,
                          std::vector<DispatchStep>& steps) {
    const std::string kind = lowercase(step.at(0).text());
    const auto expect_numbers = [&](std::size_t count) {
        if (step.items().size() == count + 1) return;
        refuse("{} takes {} numbers, not {}", kind, count, step.items().size() - 1);
    };
    if (kind == "seed") {
        expect_numbers(1);
        steps.emplace_back(SeedCredits{whole_number(step.at(1))});
    } else if (kind == "kick") {
        expect_numbers(4);
        steps.emplace_back(import_kick(step, flits, machine));
    } else if (kind == "await") {
        expect_numbers(3);
        steps.emplace_back(Await{step_unit(step, machine), whole_number(step.at(3))});
    } else if (kind == "barrier") {
        // KohakuTPU's driver does nothing for it: the awaits before it are the barrier.
        expect_numbers(0);
    } else if (kind == "move") {
        if (step.items().size() != 2 || step.at(1).kind() != Json::Kind::object) {
            refuse(R"(move takes one object, with "from", "to" and "dimensions")");
        }
        steps.emplace_back(import_move(step.at(1)));
    } else if (kind == "ring") {
        expect_numbers(1);
        steps.emplace_back(RingDoorbell{whole_number(step.at(1))});
    } else if (kind == "await_ring") {
        expect_numbers(2);
        steps.emplace_back(AwaitRing{whole_number(step.at(1)), whole_number(step.at(2))});
    } else {
        refuse("unknown step; {}",
               suggest(kind, {"seed", "kick", "await", "barrier", "move", "ring", "await_ring"}));
    }
}

/// Adds the artifact to the round as the script of `mesh`.
void import_artifact(const Json& artifact, Count mesh, const Machine& machine, Round& round) {
    interlink::require_mesh("it", mesh, machine);
    std::vector<DispatchStep>& steps = interlink::is_linked(machine)
                                           ? round.scripts.emplace_back(MeshScript{mesh}).steps
                                           : round.steps;
    const std::vector<Json>& flits = list_member(artifact, "flits");
    for (const Json& step : list_member(artifact, "steps")) {
        refusing_at([&] { return excerpt(step.compact()); },
                    [&] { import_dispatch_step(step, flits, machine, steps); });
    }
    const Json* meta = artifact.find("meta");
    const Json* part = meta == nullptr ? nullptr : meta->find("round");
    round.continues = round.continues || (part != nullptr && whole_number(*part) > 0);
}

void append_round(Round round, Program& program) {
    round.continues = round.continues && !program.stages.empty();
    Stage stage;
    stage.name = fmt::format("round{}", program.stages.size());
    stage.work = std::move(round);
    program.stages.push_back(std::move(stage));
}

void import_round(const Json& artifact, const Machine& machine, Program& program) {
    Round round;
    import_artifact(artifact, 0, machine, round);
    append_round(std::move(round), program);
}

void import_rounds(const Json& by_mesh, const Machine& machine, Program& program) {
    if (by_mesh.kind() != Json::Kind::object || by_mesh.keys().empty()) {
        refuse(R"("rounds" is {}; write {{"0": ARTIFACT, "1": ARTIFACT}})",
               excerpt(by_mesh.compact()));
    }
    Round round;
    std::vector<Count> seen;
    for (std::size_t i = 0; i < by_mesh.keys().size(); ++i) {
        const std::string& key = by_mesh.keys()[i];
        refusing_at([&] { return fmt::format("rounds[\"{}\"]", excerpt(key)); },
                    [&] {
                        const std::optional<Count> mesh = parse_integer(key);
                        if (!mesh) refuse("that is no mesh; use its number, 0 to 3");
                        if (std::ranges::count(seen, *mesh) > 0) refuse("it is given twice");
                        seen.push_back(*mesh);
                        import_artifact(by_mesh.items()[i], *mesh, machine, round);
                    });
    }
    append_round(std::move(round), program);
}

HostExpect import_expect(const Json& step, const Outline& outline) {
    HostExpect expect{whole_number(step["expect"]), outline.bytes(step["base64"])};
    if (const Json* dtype = step.find("dtype")) {
        const std::optional<NumberFormat> format = parse_number_format(dtype->text());
        if (!format) refuse("dtype {} is unknown; use f16 or f32", excerpt(dtype->compact()));
        expect.format = *format;
    }
    if (const Json* ulps = step.find("ulps")) expect.ulps = whole_number(*ulps);
    if (const Json* absolute = step.find("absolute")) expect.absolute = absolute->real();
    return expect;
}

void import_step(const Json& step, const Outline& outline, const Machine& machine, HostData data,
                 Program& program) {
    const auto has = [&](std::string_view key) { return step.find(key) != nullptr; };
    const auto kinds = std::count_if(step.keys().begin(), step.keys().end(), [](const auto& key) {
        return key == "round" || key == "rounds" || key == "write" || key == "expect";
    });
    if (kinds != 1) {
        refuse(R"(found {}; a step has exactly one of "write", "round", "rounds" and "expect")",
               excerpt(step.compact()));
    }
    const Count after = std::ssize(program.stages);
    if (has("round")) {
        import_round(step["round"], machine, program);
    } else if (has("rounds")) {
        import_rounds(step["rounds"], machine, program);
    } else if (data == HostData::keep && has("write")) {
        program.host.push_back(
            {after, HostWrite{whole_number(step["write"]), outline.bytes(step["base64"])}});
    } else if (data == HostData::keep) {
        program.host.push_back({after, import_expect(step, outline)});
    }
}

/// Kicks may send the same flits again and again, so a small file can stand for a vast program.
std::size_t flits_kicked(const Json& value) {
    const std::vector<Json>& items = value.items();
    if (items.size() == 5 && lowercase(items[0].text()) == "kick") {
        return std::clamp(parse_real(items[4].text()).value_or(0), 0.0, 1e9);
    }
    std::size_t count = 0;
    for (const Json& item : items) count += flits_kicked(item);
    return count;
}

Program import_outline(const Outline& outline, const Machine& machine, HostData data) {
    const Json* format = outline.json.find("format");
    const bool bare = format == nullptr && outline.json.find("flits") != nullptr;
    if (!bare && (format == nullptr || format->text() != "kohakutpu-bundle")) {
        refuse(R"(this JSON is no program; a bundle has "format": "kohakutpu-bundle", and a bare )"
               R"(artifact has "flits")");
    }
    if (!machine.core().streamed_instructions) {
        refuse("a KohakuTPU program needs in-order cores, which {} lacks; try --config kohakutpu",
               machine.name);
    }
    schema::limit_statements(flits_kicked(outline.json));
    Program program;
    if (bare) {
        import_round(outline.json, machine, program);
        return program;
    }
    const std::vector<Json>& steps = list_member(outline.json, "steps");
    for (std::size_t i = 0; i < steps.size(); ++i) {
        refusing_at([&] { return fmt::format("steps[{}]", i); },
                    [&] { import_step(steps[i], outline, machine, data, program); });
    }
    return program;
}

}  // namespace

Program import_bundle(std::string_view text, const std::string& source, const Machine& machine,
                      HostData data) {
    const Outline outline(text, source);
    Program program =
        refusing_at([&] { return source; }, [&] { return import_outline(outline, machine, data); });
    number_instructions(program);
    return program;
}

}  // namespace tpusim
