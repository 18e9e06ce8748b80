#pragma once

#include "analytic/predict.hpp"

namespace tpusim {

struct ExchangePrediction {
    StageFigures figures;
    StageVerdict verdict;
    /// The busiest link or memory at the datasheet's rate.
    double peak_ideal_ns = 0;
};

/// Of a stage that holds an Exchange, which must have passed the checker. docs/chips.md derives it.
ExchangePrediction predict_exchange(const Stage& stage, const Machine& machine);

}  // namespace tpusim
