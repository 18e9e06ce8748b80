#pragma once

// `tpusim --version` prints these, with those of prog.bin and of a sweep's files.

namespace tpusim {

/// The `schema` of every JSON report. Fields are only ever added.
constexpr int kReportSchema = 1;
constexpr int kWorkloadFormatVersion = 1;
constexpr int kCalibrationFormatVersion = 1;

}  // namespace tpusim
