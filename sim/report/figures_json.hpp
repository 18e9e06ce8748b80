#pragma once

#include "analytic/predict.hpp"
#include "hw/standalone/simulate.hpp"
#include "isa/formats/versions.hpp"
#include "isa/io/json.hpp"

namespace tpusim {

Json causes_json(const ByCause& cycles);
Json simulation_json(const Simulation& simulation, const Program& program, const Machine& machine);
Json prediction_json(const Prediction& prediction, const Program& program, const Machine& machine);
Json model_warnings_json(const std::vector<ModelWarning>& warnings);
Json check_json(const ValueCheck& check);

}  // namespace tpusim
