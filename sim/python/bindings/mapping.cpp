#include "analytic/mapping/read.hpp"
#include "isa/io/yaml.hpp"
#include "sim/python/bindings/bindings.hpp"
#include "sim/report/mapping_report.hpp"

namespace tpusim::python {
namespace {

struct CountedMapping {
    mapping::Study study;
    mapping::Evaluation evaluation;
    bool explained = false;
};

}  // namespace

void bind_mapping(nb::module_& module) {
    nb::class_<CountedMapping>(module, "Mapping")
        .def("json",
             [](const CountedMapping& self) {
                 return python_text(
                     mapping_json(self.study, self.evaluation, self.explained).compact());
             })
        .def("text",
             [](const CountedMapping& self) {
                 return python_text(mapping_text(self.study, self.evaluation, self.explained));
             })
        .def("html", [](const CountedMapping&) { return nb::none(); });
    // A document is a path, or else a name with its text.
    module.def(
        "count_mapping",
        [](const std::vector<std::pair<std::string, std::optional<std::string>>>& documents,
           bool explained, bool elide_first_read) {
            std::vector<Yaml> roots;
            roots.reserve(documents.size());
            for (const auto& [name, text] : documents) {
                roots.push_back(text ? mapping::parse_document(*text, name)
                                     : mapping::load_document(name));
            }
            CountedMapping counted{.study = mapping::Documents(roots).study(),
                                   .explained = explained};
            counted.evaluation =
                mapping::evaluate(counted.study, {.elide_first_read = elide_first_read});
            return counted;
        },
        WithoutGil());
}

}  // namespace tpusim::python
