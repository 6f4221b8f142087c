"""A methods paragraph and a parameter table, as plain text or LaTeX."""

import re
from fractions import Fraction

import numpy as np

from hamfit.core.parameters import plus_minus
from hamfit.report.chain_figure import distinct_couplings
from hamfit.report.content import Section
from hamfit.report.parameters import (
    error_parts,
    held_fixed,
    model_error,
    other_parameters,
    unnamed_terms,
)
from hamfit.report.parts import RESONANCE, ingredients
from hamfit.spins.joint import JointFit
from hamfit.spins.model.chain import DM, G_AXES, STEVENS, Chain
from hamfit.spins.planning.result import field_text
from hamfit.spins.result import FittedModel, SpinFit

LUPI = (
    'G. Lupi et al., "Learning Inhomogeneous Heisenberg Hamiltonians in Nanographene Spin Chains", '
    "arXiv:2606.29281."
)
TERNES = "M. Ternes, New J. Phys. 17, 063016."

_ROWS_ON_A_PAGE = 40  # LaTeX cuts a longer table off.
_DOT = r"\mathbf{S}_i\cdot\mathbf{S}_j"
# By the parameters that bring each term: as plain text, and as LaTeX.
_TERMS = {
    ("J",): ("Σ_ij J_ij S_i·S_j", rf"\sum_{{ij}} J_{{ij}}\,{_DOT}"),
    ("delta",): (
        "Σ_ij J_ij (δ − 1) S_i^z S_j^z",
        r"\sum_{ij} J_{ij}(\delta - 1) S_i^z S_j^z",
    ),
    ("beta",): ("Σ_ij J_ij β (S_i·S_j)²", rf"\sum_{{ij}} J_{{ij}}\beta\,({_DOT})^2"),
    DM: ("Σ_ij DM·(S_i × S_j)", r"\sum_{ij}\mathbf{DM}\cdot(\mathbf{S}_i\times\mathbf{S}_j)"),
    ("J2",): ("Σ_2nd J2 S_i·S_j", rf"\sum_{{\mathrm{{2nd}}}} J_2\,{_DOT}"),
    ("J3",): ("Σ_3rd J3 S_i·S_j", rf"\sum_{{\mathrm{{3rd}}}} J_3\,{_DOT}"),
    ("D",): ("Σ_i D (S_i^z)²", r"\sum_i D\,(S_i^z)^2"),
    ("E",): ("Σ_i E [(S_i^x)² − (S_i^y)²]", r"\sum_i E\,[(S_i^x)^2 - (S_i^y)^2]"),
    STEVENS: ("Σ_iq B4q O_4^q(S_i)", r"\sum_{iq} B_4^q\,O_4^q(\mathbf{S}_i)"),
}
_ZEEMAN = "μ_B Σ_i B·g·S_i", r"\mu_B\sum_i\mathbf{B}\cdot g\cdot\mathbf{S}_i"
_SYMBOLS = {
    **{name: f"\\{name}" for name in ("delta", "beta", "theta", "phi", "psi")},
    **{name: f"{name[0]}_{name[1]}" for name in ("J2", "J3", *G_AXES)},
    **{name: f"B_4^{name[2]}" for name in STEVENS},
    **{name: rf"\mathrm{{DM}}_{name[2]}" for name in DM},
    **{name: name for name in ("J", "D", "E", "g", "ij")},
    "dI/dV": r"\mathrm{d}I/\mathrm{d}V",
}
_ESCAPES = str.maketrans(
    {
        **{x: f"\\{x}" for x in "#$%&_{}"},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "},
        **{"µ": r"$\mu$", "σ": r"$\sigma$", "≥": r"$\geq$", "≤": r"$\leq$"},
        **{"±": r"$\pm$", "−": "$-$", "–": "--", "…": r"\ldots{}", "°": r"$^\circ$"},
    }
)


def methods_section(result: SpinFit | JointFit) -> Section:
    text, references = _paragraph(result)
    cited = " ".join(f"[{n}] {x}" for n, x in enumerate(references, 1))
    return Section("Methods", f"{text} {cited} This is also in methods.txt and methods.tex.")


def methods_files(result: SpinFit | JointFit) -> dict[str, str]:
    return {"methods.txt": methods_text(result), "methods.tex": methods_latex(result)}


def methods_text(result: SpinFit | JointFit) -> str:
    paragraph, references = _paragraph(result)
    table = _table(result)
    widths = [max(map(len, [heading, *cells])) for heading, cells in table.items()]
    rows = [table, *zip(*table.values(), strict=True)]
    blocks = [
        paragraph,
        "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        "\n".join(f"[{n}] {x}" for n, x in enumerate(references, 1)),
    ]
    return "\n\n".join(blocks) + "\n"


def methods_latex(result: SpinFit | JointFit) -> str:
    """It needs no package."""
    paragraph, references = _paragraph(result)
    plain, latex = _hamiltonian(result)
    text = f"${latex}$".join(_with_symbols(_escaped(x)) for x in paragraph.split(plain))
    keys = [{LUPI: "lupi2026", TERNES: "ternes"}.get(x, "hamfit") for x in references]
    for n, key in enumerate(keys, 1):
        text = text.replace(f" [{n}]", rf"~\cite{{{key}}}")
    table = _table(result)
    rows = [
        [
            _with_symbols(_escaped(label.replace("-", "–"))),
            *(_escaped(x.replace("-", "−")) for x in cells),
        ]
        for label, *cells in zip(*table.values(), strict=True)
    ]
    head, *body = (" & ".join(row) + r" \\" for row in [list(table), *rows])
    lines = [text, ""]
    for first in range(0, len(body), _ROWS_ON_A_PAGE):
        caption = "Continued." if first else "Fitted parameters. Errors are one standard deviation."
        lines += [r"\begin{table*}", r"\centering\small", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{'l' * len(table)}}}", r"\hline", head, r"\hline"]
        lines += body[first : first + _ROWS_ON_A_PAGE]
        lines += [r"\hline", r"\end{tabular}", r"\end{table*}", ""]
    quoted = (_escaped(x).replace(' "', " ``").replace('",', "'',") for x in references)
    items = (rf"\bibitem{{{key}}} {x}" for key, x in zip(keys, quoted, strict=True))
    return "\n".join([*lines, r"\begin{thebibliography}{9}", *items, r"\end{thebibliography}", ""])


def _escaped(text: str) -> str:
    """Characters that plain LaTeX would stop at, as in a file's name, become question marks."""
    return re.sub(r"[^ -~À-ÿ]|[ÐÞðþ]", "?", text.translate(_ESCAPES))


def _with_symbols(text: str) -> str:
    return re.sub(rf"(?<!\S)({'|'.join(_SYMBOLS)})(?!\S)", lambda x: f"${_SYMBOLS[x[0]]}$", text)


def _table(result: FittedModel) -> dict[str, list[str]]:
    couplings, rows = result.couplings, {}
    for name, bond in distinct_couplings(result).items():
        numbers = couplings.value[bond], couplings.error[bond], result.coupling_model_errors[bond]
        rows[f"J {name}".removesuffix(" all")] = (*numbers, "meV")
    for label, x in other_parameters(result).items():
        rows[label] = x.value, x.error, model_error(result, label), x.unit
    values, errors, by_model, units = zip(*rows.values(), strict=True) if rows else [()] * 4
    table = {"Parameter": list(rows), "Value": list(map(plus_minus, values, errors))}
    table |= {"Unit": list(units)} | error_parts(errors, by_model)
    for name, value in held_fixed(result).items():
        for cells, text in zip(
            table.values(), [name, f"{value} (fixed)", "", "", ""], strict=False
        ):
            cells.append(text)
    return table


def _fits(result: SpinFit | JointFit) -> tuple[SpinFit, ...]:
    return result.fits if isinstance(result, JointFit) else (result,)


def _hamiltonian(result: SpinFit | JointFit) -> tuple[str, str]:
    """As plain text, and as LaTeX."""
    model = result.model
    in_field = any(x.model.field_vector.any() for x in _fits(result)) or model.has("tip_field")
    terms = [term for names, term in _TERMS.items() if any(map(model.has, names))]
    spelt = zip(*terms + [_ZEEMAN] * (in_field or not terms), strict=True)
    plain, latex = (f"H = {' + '.join(each)}" for each in spelt)
    if model.n_sites == 1:  # One spin needs neither sums nor an index.
        plain, latex = (re.sub(r"(Σ|\\sum)_i ?|_i\b", "", each) for each in (plain, latex))
    return plain, latex


def _system(model: Chain) -> str:
    spins = " and ".join(str(Fraction(spin)) for spin in dict.fromkeys(model.spins))
    shape = {"chain": "an open chain", "ring": "a ring", "cluster": "a cluster"}[model.shape]
    return f"{shape} of {model.n_sites} spins {spins}" if model.bonds else f"a single spin {spins}"


def _paragraph(result: SpinFit | JointFit) -> tuple[str, list[str]]:
    """The text, and the references that it numbers."""
    fits = _fits(result)
    model, references = result.model, [f"The hamfit developers, hamfit {result.version}.", LUPI]
    if "kondo_width" in result.parameters:
        fitted = f"The dI/dV spectrum was fitted with hamfit {result.version} [1], as {RESONANCE}."
        width = "Its width is the half-width at half maximum, and its error one standard deviation."
        return " ".join([fitted, width, *_conditions(fits), *_verdict(result)]), references[:1]
    what = f"{len(fits)} measurements were fitted jointly" if fits[1:] else "were fitted"
    text = [
        f"The dI/dV spectra {'of ' * (len(fits) > 1)}{what} with hamfit {result.version} [1], "
        f"which builds on the method of Lupi et al. [2]. The model is {_system(model)}, with",
        f"{_hamiltonian(result)[0]}.",
    ]
    if model.bonds:
        text.append("The sum over ij runs once over each bond, so positive J is antiferromagnetic.")
    if result.spin_probabilities:
        chance = max(result.spin_probabilities.values())
        text.append(f"The spin was chosen by its evidence, with probability {chance:.0%}.")
    if result.settings.get("method") == "network":
        text.append("The couplings are the output of a neural network trained on simulations.")
    if fits[0].rebuilt is not None:
        references.append(TERNES)
        solvers = {
            "matrix product states" if "mps" in x.solver.lower() else "exact diagonalisation"
            for x in fits
        }
        text += [
            "Each spin excitation gives a step, weighted by its matrix element for inelastic "
            f"tunnelling [3], as computed by {' and '.join(sorted(solvers))}.",
            f"The fit also included {ingredients(*(fit.stm for fit in fits))}.",
        ]
    text += _conditions(fits)
    if isinstance(result, JointFit) and np.isfinite(chance := result.alignment_probability):
        text.append(f"The chains were aligned by their couplings, with probability {chance:.0%}.")
    if len(result.labels) > 1 and sum(x.startswith("J ") for x in result.labels) > 1:
        text.append("The couplings share a prior, whose width is learnt from the data.")
    errors = "Errors are one standard deviation"
    if fits[0].rebuilt is not None:
        errors += ", and include correlated noise and smooth departures from the model"
    text.append(f"{errors}.")
    if result.unnamed:
        text.append(f"They allow for terms that were left out: {unnamed_terms(result)}.")
    if np.isfinite(worst := np.max([fit.map_error for fit in fits])):
        bound = "at most " * (len(fits) > 1)
        text.append(f"The mean misfit is {bound}{worst:.1%} of a spectrum's amplitude.")
    return " ".join([*text, *_verdict(result)]), references


def _verdict(result: FittedModel) -> list[str]:
    warning = f"WARNING: hamfit judged this fit to be unreliable. {result.message}"
    return [warning] * (result.status != "ok")


def _conditions(fits: tuple[SpinFit, ...]) -> list[str]:
    def span(values: list[float]) -> str:
        return " to ".join(dict.fromkeys(f"{x:.3g}" for x in (min(values), max(values))))

    text = [f"The fit used biases up to {span([np.abs(x.data.bias).max() for x in fits])} mV."]
    for noun, unit in ("temperature", "K"), ("modulation", "mV (peak)"):
        if known := [value for fit in fits if (value := getattr(fit.data, noun))]:
            text.append(f"The {noun} was taken as {span(known)} {unit}.")
    if fits[0].solver and not any(fit.data.temperature for fit in fits):
        text.append("Only the ground level was taken to be occupied.")
    if any(fit.model.field_vector.any() for fit in fits):
        fields = dict.fromkeys(field_text(fit.model.field) for fit in fits)
        text.append(f"The field{'s were' if len(fields) > 1 else ' was'} {', '.join(fields)}.")
    if len(fits) == 1 and (unmeasured := fits[0].data.unmeasured_sites):
        text.append(f"These sites were not measured: {', '.join(map(str, unmeasured))}.")
    return text
