#include "isa/formats/assembly.hpp"
#include "isa/formats/text/field_reader.hpp"
#include "isa/vector/text.hpp"

namespace tpusim {
namespace {

using schema::kRecord;

class Assembler {
public:
    explicit Assembler(Scanner& scanner) : scanner_(scanner), reader_(scanner, scope_) {}

    Program program() {
        while (scanner_.next_statement()) {
            top_statement();
            end_statement();
        }
        number_instructions(program_);
        return std::move(program_);
    }

private:
    template <typename T>
    bool starts() {
        return scanner_.accept_keyword(kRecord<T>.keyword);
    }

    void end_statement() {
        schema::limit_statements(++statements_);
        if (!scanner_.at_statement_end()) scanner_.unexpected("the end of the line");
    }

    [[noreturn]] void unknown_statement(std::string_view kind,
                                        const std::vector<std::string>& keywords) {
        const std::string_view word = scanner_.peek_word();
        if (word.empty()) scanner_.unexpected(fmt::format("{} ({})", kind, join(keywords, ", ")));
        refuse("'{}' is not {}; {}", excerpt(word), kind, suggest(word, keywords));
    }

    template <typename Statement>
    void block(const Statement& statement) {
        const int opened = scanner_.line();
        scanner_.expect('{');
        while (scanner_.next_statement()) {
            if (scanner_.accept('}')) return;
            statement();
            end_statement();
        }
        refuse("the file ends inside the block that opens on line {}; close it with }}", opened);
    }

    void top_statement() {
        if (starts<Program>()) {
            if (!program_.name.empty()) refuse("the program is named twice; keep one name");
            program_.name = scanner_.name();
        } else if (scanner_.accept_keyword("note")) {
            program_.notes.push_back(scanner_.name());
        } else if (starts<Serving>()) {
            reader_.fields(program_.serving);
        } else if (starts<MemoryNeed>()) {
            reader_.fields(program_.memory);
        } else if (starts<CompiledFor>()) {
            reader_.fields(program_.compiled_for);
        } else if (starts<Split>()) {
            reader_.fields(program_.split);
        } else if (starts<Tensor>()) {
            Tensor& tensor = program_.tensors.emplace_back();
            tensor.name = scanner_.name();
            require(reader_.fields(tensor), {"address", "size"});
            scope_.declare(tensor);
        } else if (starts<Grid>()) {
            grid(new_stage());
        } else if (starts<Round>()) {
            round(new_stage());
        } else if (starts<Exchange>()) {
            exchange(new_stage());
        } else {
            HostStep step{std::ssize(program_.stages)};
            step.action = host_action(step);
            program_.host.push_back(std::move(step));
        }
    }

    static bool includes(const std::vector<std::string>& given, std::string_view key) {
        return std::find(given.begin(), given.end(), key) != given.end();
    }

    static void require(const std::vector<std::string>& given,
                        std::initializer_list<std::string_view> keys) {
        for (const std::string_view key : keys) {
            if (!includes(given, key)) refuse("{0} is missing; add {0}=...", key);
        }
    }

    decltype(HostStep::action) host_action(HostStep& step) {
        if (starts<HostWrite>()) {
            HostWrite write;
            require(reader_.fields(write, step), {"address", "data"});
            return write;
        }
        if (starts<HostExpect>()) {
            HostExpect expect;
            const std::vector<std::string> given = reader_.fields(expect, step);
            require(given, {"address", "data"});
            if (!includes(given, "format")) expect.format = reader_.data_format();
            return expect;
        }
        if (starts<HostCopy>()) {
            HostCopy copy;
            require(reader_.fields(copy, step), {"from", "to", "piece_bytes"});
            return copy;
        }
        unknown_statement("a statement of a program",
                          {"program", "note", "tensor", "grid", "round", "write", "expect", "copy",
                           "serving", "memory", "exchange", "split", "compiled_for"});
    }

    Stage& new_stage() {
        const std::string word = lowercase(scanner_.peek_word());
        const bool is_field = word == "spatial" || word == "continues" || word == "called" ||
                              scanner_.word_precedes('=');
        const bool named = scanner_.peek() == '"' || (!word.empty() && !is_field);
        Stage stage;
        stage.name = named ? scanner_.name() : fmt::format("stage{}", program_.stages.size());
        return program_.stages.emplace_back(std::move(stage));
    }

    void enter(const std::string& index) {
        schema::limit_indices(scope_.depth() + 1);
        scope_.enter(index);
    }

    void grid_dimensions(Grid& grid) {
        if (!scanner_.accept('(')) return;
        while (!scanner_.accept(')')) {
            GridDimension& dimension = grid.dimensions.emplace_back();
            dimension.index = scanner_.name();
            scanner_.expect('=');
            dimension.size = read_constant(scanner_, scope_);
            enter(dimension.index);
            scanner_.accept(',');
        }
    }

    void grid(Stage& stage) {
        Grid& grid = stage.work.emplace<Grid>();
        grid_dimensions(grid);
        reader_.fields(grid, stage);
        block([&] {
            if (!scanner_.accept_keyword("setup")) return node(grid.body);
            if (!grid.body.empty()) refuse("setup runs first; move it to the top of the grid");
            body(grid.setup);
        });
        scope_.leave(grid.dimensions.size());
    }

    void round(Stage& stage) {
        Round& round = stage.work.emplace<Round>();
        reader_.fields(round, stage);
        block([&] {
            if (!starts<MeshScript>()) return round.steps.push_back(dispatch_step());
            MeshScript& script = round.scripts.emplace_back();
            script.mesh = read_constant(scanner_, scope_);
            dispatch_steps(script.steps);
        });
    }

    void dispatch_steps(std::vector<DispatchStep>& steps) {
        block([&] { steps.push_back(dispatch_step()); });
    }

    StepLoop step_loop() {
        StepLoop loop;
        loop.index = loop_index();
        loop.trips = read_constant(scanner_, scope_);
        enter(loop.index);
        dispatch_steps(loop.steps);
        scope_.leave();
        return loop;
    }

    std::string loop_index() {
        std::string index = scanner_.name();
        if (!scanner_.accept('<')) scanner_.unexpected("'<', as in for k < 8 {");
        return index;
    }

    void exchange(Stage& stage) {
        Exchange& exchange = stage.work.emplace<Exchange>();
        if (!scanner_.accept('(')) scanner_.unexpected("the chips' axes, as in (rank=8)");
        // An axis follows on from the one before it, unless it has a stride.
        Count stride = 1;
        while (!scanner_.accept(')')) {
            ChipAxis& axis = exchange.axes.emplace_back();
            axis.index = scanner_.name();
            scanner_.expect('=');
            axis.size = read_constant(scanner_, scope_);
            axis.stride = scanner_.accept(':') ? read_constant(scanner_, scope_) : stride;
            stride = checked_mul(axis.stride, axis.size);
            enter(axis.index);
            scanner_.accept(',');
        }
        reader_.fields(exchange, stage);
        block([&] {
            if (!starts<ExchangeView>()) return node(exchange.body);
            require(reader_.fields(exchange.views.emplace_back()),
                    {"address", "size", "of", "run"});
        });
        scope_.leave(exchange.axes.size());
    }

    DispatchStep dispatch_step() {
        if (starts<SeedCredits>()) return SeedCredits{read_constant(scanner_, scope_)};
        if (starts<Barrier>()) return Barrier{};
        if (starts<Await>()) {
            Await await;
            reader_.read(await.unit);
            await.signals = read_constant(scanner_, scope_);
            return await;
        }
        if (starts<Kick>()) {
            Kick kick;
            reader_.read(kick.unit);
            body(kick.body);
            return kick;
        }
        if (starts<MoveWords>()) {
            MoveWords move;
            require(reader_.fields(move), {"from", "to"});
            return move;
        }
        if (starts<RingDoorbell>()) return RingDoorbell{read_constant(scanner_, scope_)};
        if (starts<AwaitRing>()) {
            AwaitRing await{read_constant(scanner_, scope_)};
            if (!scanner_.at_statement_end()) await.rings = read_constant(scanner_, scope_);
            return await;
        }
        if (starts<StepLoop>()) return step_loop();
        if (starts<MeshScript>()) refuse("a mesh's block stands directly in a round; move it out");
        unknown_statement("a step of a round", {"seed", "kick", "await", "barrier", "move", "ring",
                                                "await_ring", "for", "mesh"});
    }

    template <typename AnyNode>
    void body(std::vector<AnyNode>& nodes) {
        block([&] { node(nodes); });
    }

    void node(Body& nodes) {
        const int line = scanner_.line();
        nodes.push_back(starts<Loop>() ? Node{loop<Loop>()}
                                       : Node{Instruction{operation(), 0, line}});
    }

    void node(ExchangeBody& nodes) {
        const int line = scanner_.line();
        if (starts<ExchangeLoop>()) return nodes.push_back({loop<ExchangeLoop>()});
        nodes.push_back(
            {ExchangeInstruction{one_of(std::type_identity<ExchangeOperation>()), 0, line}});
    }

    template <typename AnyLoop>
    AnyLoop loop() {
        AnyLoop loop;
        loop.index = loop_index();
        if constexpr (std::is_same_v<AnyLoop, Loop>) {
            loop.trips = read_affine(scanner_, scope_);
        } else {
            loop.trips = read_constant(scanner_, scope_);
        }
        enter(loop.index);
        body(loop.body);
        scope_.leave();
        return loop;
    }

    template <typename... Kinds>
    std::variant<Kinds...> one_of(std::type_identity<std::variant<Kinds...>> /*kinds*/) {
        std::variant<Kinds...> result;
        const bool known =
            ((starts<Kinds>() && (reader_.fields(result.template emplace<Kinds>()), true)) || ...);
        if (!known) {
            unknown_statement("an instruction", {std::string(kRecord<Kinds>.keyword)..., "for"});
        }
        return result;
    }

    Operation operation() {
        Operation result = one_of(std::type_identity<Operation>());
        if (auto* code = std::get_if<VectorCode>(&result)) {
            block([&] {
                for (const std::uint32_t word : assemble_vector_line(scanner_.raw_statement())) {
                    code->words.push_back(word);
                }
            });
        }
        return result;
    }

    Scanner& scanner_;
    Scope scope_;
    FieldReader reader_;
    Program program_;
    std::size_t statements_ = 0;
};

}  // namespace

Program assemble(std::string_view text, const std::string& source) {
    Scanner scanner(text);
    return refusing_at([&] { return fmt::format("{}:{}", source, scanner.line()); },
                       [&] { return Assembler(scanner).program(); });
}

}  // namespace tpusim
