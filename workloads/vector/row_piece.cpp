#include "workloads/vector/row_piece.hpp"

#include <algorithm>
#include <limits>

namespace tpusim {
namespace {

/// The last three descriptors walk L1, one for each role, and each operand has one of the others.
constexpr std::size_t kUsualOperands = vec::kDescriptors - 3;

/// A sixth operand takes the outputs' descriptor. They lie where the inputs do, and use theirs.
int l1_descriptor(RowPiece::Role role, std::size_t operands) {
    if (role == RowPiece::Role::output && operands > kUsualOperands) role = RowPiece::Role::input;
    return vec::kDescriptors - 1 - static_cast<int>(role);
}

}  // namespace

RowPiece::RowPiece(const RowJob& job, const Machine& machine, Count rows, Count columns,
                   Count buffers)
    : job_(job), machine_(machine), columns_(columns), buffers_(buffers) {
    for (const RowView& view : job.inputs) add_operand(view, Role::input, rows, columns);
    for (const RowView& view : job.parameters) add_operand(view, Role::parameter, 1, columns);
    for (std::size_t i = 0; i < job.outputs.size(); ++i) {
        const RowView& view = job.outputs[i];
        if (job.reduces() || view.format != job.inputs[i].format) {
            add_operand(view, Role::output, rows, job.reduces() ? 1 : columns);
            continue;
        }
        // It takes its input's place.
        operands_.push_back(operands_[i]);
        operands_.back().view = view;
        operands_.back().role = Role::output;
    }
}

void RowPiece::add_operand(const RowView& view, Role role, Count rows, Count columns) {
    // Parameters change from step to step only where a piece is part of a row.
    const bool changes = role == Role::input || (role == Role::parameter && columns < job_.columns);
    if (role != Role::output || !job_.reduces()) columns = round_up(columns, view.run);
    const Count words = rows * vec::words_of(columns, view.format);
    operands_.push_back({view, role, rows, columns, words_, changes ? words : 0});
    words_ += words * (changes ? buffers_ : 1);
}

Count RowPiece::slice_columns(const Machine& machine) {
    const Count whole_words = 2 * vec::kChunk;
    const Count length = machine.vector.max_length;
    return length < whole_words ? length : length / whole_words * whole_words;
}

Count RowPiece::rows_in_band(const Operand& operand) const {
    return std::min(operand.rows, job_.band_rows);
}

Count RowPiece::woven_rows(const Operand& operand) const {
    return operand.view.run_stride == 0 ? 1 : rows_in_band(operand);
}

Count RowPiece::run_words(const Operand& operand) {
    return vec::words_of(std::min(operand.view.run, operand.columns), operand.view.format);
}

Strides RowPiece::memory_walk(const Operand& operand) const {
    const RowView& view = operand.view;
    const Stride rows{rows_in_band(operand), view.row_stride};
    const Stride bands{operand.rows / rows.bound, view.band_stride};
    if (view.run_stride == 0) {
        return {{vec::words_of(operand.columns, view.format), kWordBytes.count()}, rows, bands};
    }
    return {{run_words(operand), kWordBytes.count()},
            rows,
            {ceil_div(operand.columns, view.run), view.run_stride},
            bands};
}

Count RowPiece::word_of(const Operand& operand, Count row, Count column, Count buffer) const {
    const NumberFormat format = operand.view.format;
    const Count woven = woven_rows(operand);
    row %= operand.rows;
    return operand.first_word + buffer * operand.buffer_words +
           row / woven * woven * vec::words_of(operand.columns, format) +
           woven * vec::words_of(column, format) + row % woven * run_words(operand);
}

bool RowPiece::fits() const {
    const bool in_place = !job_.outputs.empty() && !job_.reduces() &&
                          job_.outputs.front().format == job_.inputs.front().format;
    return operands_.size() <= kUsualOperands + (in_place ? 1 : 0) &&
           words_ <= machine_.vector.l1_words &&
           std::ranges::all_of(operands_, [&](const Operand& operand) {
               return can_walk(memory_walk(operand), machine_);
           });
}

void RowPiece::describe_walks(Nest& nest) const {
    for (std::size_t i = 0; i < operands_.size(); ++i) {
        const Operand& operand = operands_[i];
        describe(nest, static_cast<int>(i), memory_walk(operand));
        if (i > 0 && operands_[i - 1].role == operand.role) continue;
        const Count run = run_words(operand);
        const Count runs = machine_.vector.max_length / operand.view.run;
        describe_l1(nest, l1_descriptor(operand.role, operands_.size()),
                    {{run, 1}, {runs, run * woven_rows(operand)}});
    }
}

void RowPiece::point(Nest& nest, Role role, const Affine& band, const Affine& row,
                     const Affine& chunk) const {
    for (std::size_t i = 0; i < operands_.size(); ++i) {
        if (operands_[i].role != role) continue;
        const RowView& view = operands_[i].view;
        const Count dense = (element_bytes(view.format) * vec::kChunk).count();
        const Count along =
            view.run_stride == 0 ? dense : view.run_stride / (view.run / vec::kChunk);
        nest.add(DescriptorBase{
            static_cast<Count>(i),
            {band * view.band_stride + row * view.row_stride + chunk * along + view.address}});
    }
}

void RowPiece::copy(Code& code, Role role, Count buffer) const {
    for (std::size_t i = 0; i < operands_.size(); ++i) {
        if (operands_[i].role != role) continue;
        const auto instruction = role == Role::output ? vec::drain : vec::fill;
        code.add(instruction(static_cast<int>(i), word_of(operands_[i], 0, 0, buffer)));
    }
}

Count RowPiece::fold_length() const {
    return std::min(round_up(job_.columns, vec::kChunk), slice_columns(machine_));
}

void RowPiece::open(Code& code, const RowSweep& sweep) const {
    if (!sweep.fold) return;
    const double neutral =
        sweep.fold == vec::Reduction::max ? std::numeric_limits<float>::lowest() / 2 : 0;
    code.length(fold_length());
    code.apply(vec::Opcode::mov, kFolded, code.number(neutral));
}

void RowPiece::visit(Code& code, const RowSweep& sweep, Count row, Count buffer) const {
    const std::size_t first_output = job_.inputs.size() + job_.parameters.size();
    for (Count column = 0; column < columns_; column += slice_columns(machine_)) {
        const auto access = [&](auto instruction, int vector, const Operand& operand) {
            code.add(instruction(vector, operand.view.format,
                                 l1_descriptor(operand.role, operands_.size()),
                                 word_of(operand, row, column, buffer)));
        };
        code.length(std::min(columns_ - column, slice_columns(machine_)));
        sweep.visit({code, [&](int to, std::size_t i) { access(vec::load, to, operands_[i]); },
                     [&](int from, std::size_t i) {
                         access(vec::store, from, operands_[first_output + i]);
                     }});
    }
}

void RowPiece::close(Code& code, const RowSweep& sweep, Count row, Count buffer) const {
    if (!sweep.fold) return;
    code.length(fold_length());
    code.reduce(*sweep.fold, kReduced, kFolded);
    code.length(vec::kChunk);
    if (sweep.then) sweep.then(code);
    if (&sweep != &job_.sweeps.back() || job_.outputs.empty()) return;
    const Operand& output = operands_.back();
    code.add(vec::broadcast(0, kReduced));
    code.add(vec::store(0, output.view.format, l1_descriptor(Role::output, operands_.size()),
                        word_of(output, row, 0, buffer)));
}

}  // namespace tpusim
