#include <fmt/format.h>

#include <set>

#include "isa/formats/assembly.hpp"
#include "isa/formats/text/field_writer.hpp"
#include "isa/formats/text/named_instructions.hpp"
#include "isa/vector/instruction.hpp"
#include "isa/vector/text.hpp"

namespace tpusim {
namespace {

template <typename AnyOperation>
std::string operation_text(const AnyOperation& operation, const Scope& scope) {
    return std::visit([&](const auto& kind) { return FieldWriter(scope).statement(kind); },
                      operation);
}

class Disassembler {
public:
    std::string program(const Program& program) {
        if (!program.name.empty()) line("program " + name_text(program.name));
        for (const std::string& note : program.notes) line("note " + name_text(note));
        if (program.serving != Serving{}) line(writer_.statement(program.serving));
        if (program.memory != MemoryNeed{}) line(writer_.statement(program.memory));
        if (program.compiled_for != CompiledFor{}) line(writer_.statement(program.compiled_for));
        if (program.split != Split{}) line(writer_.statement(program.split));
        for (const Tensor& tensor : program.tensors) {
            line("tensor " + name_text(tensor.name) + writer_.fields(tensor));
        }
        for (const Tensor& tensor : program.tensors) scope_.declare(tensor);
        auto step = program.host.begin();
        for (Count done = 0; done < std::ssize(program.stages); ++done) {
            for (; step != program.host.end() && step->after_stages <= done; ++step) host(*step);
            const Stage& stage = program.stages[done];
            paragraph();
            std::visit([&](const auto& work) { write(stage, work); }, stage.work);
        }
        for (; step != program.host.end(); ++step) host(*step);
        return std::move(text_);
    }

private:
    void line(std::string_view content) { text_.append(indent_, ' ').append(content) += '\n'; }

    void paragraph() {
        if (!text_.empty()) text_ += '\n';
    }

    template <typename Content>
    void block(const std::string& heading, const Content& content) {
        constexpr std::size_t kIndent = 2;
        line(heading + " {");
        indent_ += kIndent;
        content();
        indent_ -= kIndent;
        line("}");
    }

    void host(const HostStep& step) {
        paragraph();
        std::visit(
            [&](const auto& action) { line(writer_.statement(action) + writer_.fields(step)); },
            step.action);
    }

    /// Bare, these would read as the stage's switches.
    static std::string stage_name(const std::string& name) {
        const std::string word = lowercase(name);
        const bool is_switch = word == "spatial" || word == "continues" || word == "called";
        return is_switch ? '"' + name + '"' : name_text(name);
    }

    void write(const Stage& stage, const Grid& grid) {
        std::vector<std::string> dimensions;
        for (const GridDimension& dimension : grid.dimensions) {
            dimensions.push_back(fmt::format("{}={}", name_text(dimension.index), dimension.size));
            scope_.enter(dimension.index);
        }
        std::string heading = "grid " + stage_name(stage.name);
        if (!dimensions.empty()) heading += " (" + join(dimensions, ", ") + ")";
        block(heading + writer_.fields(grid) + writer_.fields(stage), [&] {
            if (!grid.setup.empty()) block("setup", [&] { write(grid.setup); });
            write(grid.body);
        });
        scope_.leave(grid.dimensions.size());
    }

    void write(const Stage& stage, const Round& round) {
        block("round " + stage_name(stage.name) + writer_.fields(round) + writer_.fields(stage),
              [&] {
                  write(round.steps);
                  for (const MeshScript& script : round.scripts) {
                      block(fmt::format("mesh {}", script.mesh), [&] { write(script.steps); });
                  }
              });
    }

    void write(const Stage& stage, const Exchange& exchange) {
        std::vector<std::string> axes;
        Count stride = 1;
        for (const ChipAxis& axis : exchange.axes) {
            axes.push_back(fmt::format("{}={}", name_text(axis.index), axis.size));
            if (axis.stride != stride) axes.back() += fmt::format(":{}", axis.stride);
            stride = checked_mul(axis.stride, axis.size);
            scope_.enter(axis.index);
        }
        block(fmt::format("exchange {} ({}){}{}", stage_name(stage.name), join(axes, ", "),
                          writer_.fields(exchange), writer_.fields(stage)),
              [&] {
                  for (const ExchangeView& view : exchange.views) line(writer_.statement(view));
                  write(exchange.body);
              });
        scope_.leave(exchange.axes.size());
    }

    void write(const ExchangeInstruction& instruction) {
        line(operation_text(instruction.operation, scope_));
    }

    void write(const std::vector<DispatchStep>& steps) {
        for (const DispatchStep& step : steps) {
            std::visit([&](const auto& kind) { write(kind); }, step);
        }
    }

    void write(const StepLoop& loop) {
        block(fmt::format("for {} < {}", name_text(loop.index), loop.trips), [&] {
            scope_.enter(loop.index);
            write(loop.steps);
            scope_.leave();
        });
    }

    void write(const MoveWords& move) { line(writer_.statement(move)); }
    void write(const RingDoorbell& ring) { line(fmt::format("ring {}", ring.mesh)); }
    void write(const AwaitRing& await) {
        line(fmt::format("await_ring {} {}", await.mesh, await.rings));
    }
    void write(const SeedCredits& seed) { line(fmt::format("seed {}", seed.credits)); }
    void write(const Barrier& /*barrier*/) { line("barrier"); }
    void write(const Await& await) {
        line(fmt::format("await {} {}", to_string(await.unit), await.signals));
    }
    void write(const Kick& kick) {
        block("kick " + to_string(kick.unit), [&] { write(kick.body); });
    }

    template <typename AnyNode>
    void write(const std::vector<AnyNode>& body) {
        for (const AnyNode& node : body) {
            std::visit([&](const auto& content) { write(content); }, node.content);
        }
    }

    void write(const Loop& loop) { write_loop(loop); }
    void write(const ExchangeLoop& loop) { write_loop(loop); }

    template <typename AnyLoop>
    void write_loop(const AnyLoop& loop) {
        block(fmt::format("for {} < {}", name_text(loop.index), affine_text(loop.trips, scope_)),
              [&] {
                  scope_.enter(loop.index);
                  write(loop.body);
                  scope_.leave();
              });
    }

    void write(const Instruction& instruction) {
        const auto* base = std::get_if<DescriptorBase>(&instruction.operation);
        if (base != nullptr && l1_descriptors_.contains(base->descriptor)) {
            return line(operation_text(instruction.operation, scope_.without_tensors()));
        }
        const std::string heading = operation_text(instruction.operation, scope_);
        const auto* code = std::get_if<VectorCode>(&instruction.operation);
        if (code == nullptr) return line(heading);
        note_descriptors(code->words);
        block(heading, [&] {
            for (const std::string& text : disassemble_vector_code(code->words)) line(text);
        });
    }

    void note_descriptors(const std::vector<std::uint32_t>& code) {
        using enum vec::Opcode;
        for (std::size_t at = 0; at < code.size(); ++at) {
            const vec::Word word(code[at]);
            const vec::Opcode op = word.opcode();
            if (op == ld || op == st || (op == drain && word.to_unit())) {
                l1_descriptors_.insert(word.descriptor());
            } else if (op == fill || op == drain) {
                l1_descriptors_.erase(word.descriptor());
            }
            if (op == seti) ++at;
        }
    }

    /// Those that the code so far last used on an L1.
    std::set<Count> l1_descriptors_;
    Scope scope_;
    FieldWriter writer_{scope_};
    std::string text_;
    std::size_t indent_ = 0;
};

/// Leaves in `scope` the loops around the instruction that it finds.
template <typename AnyNode>
auto find_in_scope(const std::vector<AnyNode>& body, int id, Scope& scope)
    -> decltype(std::get_if<0>(&body[0].content)) {
    for (const AnyNode& node : body) {
        if (const auto* instruction = std::get_if<0>(&node.content)) {
            if (instruction->id == id) return instruction;
            continue;
        }
        const auto& loop = std::get<1>(node.content);
        scope.enter(loop.index);
        if (const auto* found = find_in_scope(loop.body, id, scope)) return found;
        scope.leave();
    }
    return nullptr;
}

const Instruction* find_in_scope(const std::vector<DispatchStep>& steps, int id, Scope& scope) {
    for (const DispatchStep& step : steps) {
        if (const auto* kick = std::get_if<Kick>(&step)) {
            if (const Instruction* found = find_in_scope(kick->body, id, scope)) return found;
        } else if (const auto* loop = std::get_if<StepLoop>(&step)) {
            scope.enter(loop->index);
            if (const Instruction* found = find_in_scope(loop->steps, id, scope)) return found;
            scope.leave();
        }
    }
    return nullptr;
}

const Instruction* find_in_scope(const Stage& stage, int id, Scope& scope) {
    if (const auto* grid = std::get_if<Grid>(&stage.work)) {
        for (const GridDimension& dimension : grid->dimensions) scope.enter(dimension.index);
        const Instruction* found = find_in_scope(grid->setup, id, scope);
        return found != nullptr ? found : find_in_scope(grid->body, id, scope);
    }
    const auto& round = std::get<Round>(stage.work);
    for (const MeshScript& script : round.scripts) {
        if (const Instruction* found = find_in_scope(script.steps, id, scope)) return found;
    }
    return find_in_scope(round.steps, id, scope);
}

std::string text_in_scope(const Stage& stage, int id, Scope& scope) {
    if (const auto* exchange = std::get_if<Exchange>(&stage.work)) {
        for (const ChipAxis& axis : exchange->axes) scope.enter(axis.index);
        const ExchangeInstruction* found = find_in_scope(exchange->body, id, scope);
        return found != nullptr ? operation_text(found->operation, scope)
                                : fmt::format("instruction {}", id);
    }
    const Instruction* instruction = find_in_scope(stage, id, scope);
    if (instruction == nullptr) return fmt::format("instruction {}", id);
    std::string text = operation_text(instruction->operation, scope);
    if (const auto* code = std::get_if<VectorCode>(&instruction->operation)) {
        text += fmt::format(" {{ {} words }}", code->words.size());
    }
    return text;
}

}  // namespace

std::string disassemble(const Program& program) { return Disassembler().program(program); }

std::string instruction_text(const Stage& stage, int id) {
    Scope scope;
    return text_in_scope(stage, id, scope);
}

NamedInstructions::NamedInstructions(const Program& program) {
    for (const Tensor& tensor : program.tensors) {
        if (!tensor.name.empty()) scope_.label(tensor);
    }
}

std::string NamedInstructions::text(const Stage& stage, int id) {
    const std::size_t depth = scope_.depth();
    std::string line = text_in_scope(stage, id, scope_);
    scope_.leave(scope_.depth() - depth);
    return line;
}

}  // namespace tpusim
