#include "workloads/vector/broadcast.hpp"

#include <algorithm>

#include "workloads/copy/plan.hpp"
#include "workloads/copy/stages.hpp"

namespace tpusim {
namespace {

/// Work on the tiles of a result, with each input walked in its own layout.
class StridedWork {
public:
    StridedWork(Compilation& compilation, const VectorWork& work)
        : compilation_(compilation),
          machine_(compilation.machine()),
          work_(work),
          shape_(compilation.tensors()[work.outputs.front()].logical.shape) {
        for (const TensorId id : work.inputs) {
            if (!lead_ && is_whole(id)) lead_ = compilation.written(id);
        }
        format_ = format_of_inputs(compilation, work);
    }

    /// Whether the inputs are whole tensors that one walk over memory serves.
    [[nodiscard]] bool inputs_lie_alike() const {
        return std::ranges::all_of(work_.inputs, [&](TensorId id) {
            const std::optional<Stored> stored = compilation_.written(id);
            if (!is_whole(id) || !stored) return is_whole(id);
            const bool in_rows = is_plain_matrix(*stored, work_.matrix) &&
                                 is_plain_matrix(*lead_, work_.matrix) &&
                                 stored->layout.block == subtile_block(machine_) &&
                                 lead_->layout.block == stored->layout.block;
            return in_rows ||
                   (!compilation_.tensors()[id].view && stored->layout.same_as(lead_->layout));
        });
    }

    bool lower() {
        constexpr std::size_t kMostStages = 2;
        const NumberFormat result = work_.output_format.value_or(format_);
        if (!copies_on_device(machine_, format_) || !vector_cores_hold(machine_, format_) ||
            !vector_cores_hold(machine_, result))
            return false;
        for (const TensorLayout& layout : result_layouts()) {
            std::vector<Stored> operands = {{0, layout, result}};
            for (const TensorId id : work_.inputs) {
                if (const std::optional<Stored> input = input_for(id, operands.front()))
                    operands.push_back(*input);
            }
            if (operands.size() <= work_.inputs.size()) continue;
            const std::optional<std::vector<Grid>> planned = stages(operands);
            if (!planned || planned->size() > kMostStages) continue;
            for (std::size_t i = 0; i < work_.inputs.size(); ++i) {
                operands[i + 1] =
                    compilation_.read(work_.inputs[i], operands[i + 1].layout, format_);
            }
            operands.front() = compilation_.write(work_.outputs.front(), layout, result);
            std::vector<Grid> grids = stages(operands).value();
            for (std::size_t i = 0; i < grids.size(); ++i)
                compilation_.add_stage(std::move(grids[i]), i == 0 ? "" : "edge");
            return true;
        }
        return false;
    }

    [[nodiscard]] bool is_whole(TensorId id) const {
        return compilation_.tensors()[id].logical.elements() == work_.matrix.area();
    }

private:
    [[nodiscard]] const Shape& shape_of(TensorId id) const {
        return compilation_.tensors()[id].logical.shape;
    }

    [[nodiscard]] std::vector<TensorLayout> result_layouts() const {
        std::vector<TensorLayout> layouts;
        for (const TensorId id : work_.inputs) {
            const std::optional<Stored> stored = compilation_.written(id);
            if (stored && is_whole(id) && !compilation_.tensors()[id].view)
                layouts.push_back(stored->layout);
        }
        if (blocks_are_chunks(machine_) &&
            (lead_ || compilation_.readers(work_.outputs.front()) > 0)) {
            layouts.push_back(TensorLayout::tiled(1, work_.matrix, subtile_block(machine_), {}));
        }
        layouts.push_back(word_rows(work_.matrix, format_));
        return layouts;
    }

    /// As it lies if that will do. A small one goes along the lanes, or has a word for each
    /// element.
    [[nodiscard]] std::optional<Stored> input_for(TensorId id, const Stored& result) const {
        std::vector<TensorLayout> layouts;
        if (const std::optional<Stored> stored = compilation_.written(id))
            layouts.push_back(stored->layout);
        if (is_whole(id)) layouts.push_back(result.layout);
        const Count count = element_count(shape_of(id));
        for (const Count columns :
             {shape_of(id).empty() ? 1 : shape_of(id).back(), count, Count{1}}) {
            if (!is_whole(id)) layouts.push_back(word_rows({count / columns, columns}, format_));
        }
        for (const TensorLayout& layout : layouts) {
            const Stored input{0, layout, format_};
            if (tiles({id}, {result, input})) return input;
        }
        return {};
    }

    [[nodiscard]] std::optional<std::vector<TileBox>> tiles(
        const std::vector<TensorId>& inputs, const std::vector<Stored>& operands) const {
        constexpr std::size_t kMostBoxes = 8;
        CopyBoxes boxes(1);
        const std::vector<Count> dense = row_major_strides(shape_);
        for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
            BoxLoop& loop = boxes.front().loops.emplace_back(BoxLoop{shape_[axis], {dense[axis]}});
            for (std::size_t i = 0; i < inputs.size(); ++i) {
                loop.steps[i + 1] =
                    expanding(shape_of(inputs[i]), shape_).dimensions[axis].from_stride;
            }
        }
        boxes.front().simplify();
        std::vector<TileOperand> placed;
        for (const Stored& operand : operands) {
            if (!place_in_memory(boxes, placed.size(), operand.layout, 1, kMostBoxes)) return {};
            placed.push_back({operand.address, operand.format});
        }
        std::vector<TileBox> found;
        if (!add_tiles(found, boxes, placed, machine_, work_.sweeps.front().visit)) return {};
        return found;
    }

    [[nodiscard]] std::optional<std::vector<Grid>> stages(
        const std::vector<Stored>& operands) const {
        std::optional<std::vector<TileBox>> found = tiles(work_.inputs, operands);
        return found ? stages_of_tiles(std::move(*found), machine_) : std::nullopt;
    }

    Compilation& compilation_;
    const Machine& machine_;
    const VectorWork& work_;
    Shape shape_;
    std::optional<Stored> lead_;
    NumberFormat format_ = NumberFormat::fp16;
};

}  // namespace

void lower_broadcast(Compilation& compilation, VectorWork work) {
    StridedWork strided(compilation, work);
    if (!strided.inputs_lie_alike() && strided.lower()) return;
    const Shape shape = compilation.tensors()[work.outputs.front()].logical.shape;
    for (std::size_t i = 0; i < work.inputs.size(); ++i) {
        const TensorId id = work.inputs[i];
        if (strided.is_whole(id)) continue;
        work.inputs[i] =
            compilation.gathered(id, "for_" + compilation.call().name, shape,
                                 {expanding(compilation.tensors()[id].logical.shape, shape)});
    }
    lower_elements(compilation, work);
}

}  // namespace tpusim
