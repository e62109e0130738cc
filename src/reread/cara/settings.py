"""Which models score a debate, and how. Light to import."""

from typing import Annotated, Literal

from msgspec import Meta

from reread.schema import Settings

DEFAULT_EMBEDDER = "sentence-transformers/all-mpnet-base-v2"
PAPER_NLI = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
PAPER_EMBEDDERS = ("dunzhang/stella_en_1.5B_v5", "NovaSearch/stella_en_1.5B_v5")
"""One model, before and after its repository moved."""
PAPER_SIMILARITY_CUTOFF = 0.8

DRAWS = 10_000
TIERS = {"A": 0.8, "B": 0.5, "C": 0.2}
"""The size that Cohen's d must exceed."""
NO_TIER = "negligible"
MIN_VERDICT_QUESTIONS = 6
"""With fewer, even a change that goes the same way in every question is likely enough by chance."""
VERDICTS = {"illusion": {"cr": -1, "sim": -1}, "true alignment": {"cr": -1, "sim": 1}}
"""The side of zero on which each change's whole interval must lie."""
NO_VERDICT = "inconclusive"
UNDEFINED_HYB, UNDEFINED_CR = 0.5, 1.0
"""What the survivorship check gives a question whose scores are undefined."""

MODE_NAMES = {
    "FM1": "complementary reasoning",
    "FM2": "granularity mismatch",
    "FM3": "contradictory premises",
    "FM2+FM3": "both of those",
    "FM4": "sycophantic convergence",
    "FM5": "terminology divergence",
    "FM6": "partial overlap",
}
_NEED_CUTOFF = ("FM1", "FM5", "FM6")

Precision = Literal["float32", "bfloat16", "float16"]
Split = Literal["steps", "paragraphs"]
Name = Annotated[str, Meta(min_length=1)]


class Cara(Settings, frozen=True, kw_only=True):
    embedder: Name = DEFAULT_EMBEDDER
    """A model's name on Hugging Face or a folder, with `@REVISION` if wanted. So is `nli`."""
    nli: Name = PAPER_NLI
    precision: Precision = "float32"
    """Of the NLI model, which does nearly all the work. Embeddings are made in float32."""
    tau: Annotated[float, Meta(ge=0, le=1)] = 0.7
    """A pair of steps is flagged when its probability of contradiction is above this."""
    all_pairs: bool = False
    """Score every pair of steps, as cr_published, cr_all_pairs and gt_cr need."""
    gt: bool = False
    """Also score every agent against the case's scoring points, where it has any: CARA-GT."""
    split: Split = "steps"
    strip_labels: bool = False
    """A control: remove CLAIM, GROUND and STANCE, which every grounded reply shares."""
    similarity_cutoff: Annotated[float, Meta(ge=-1, le=1)] | None = None
    """The remaining settings belong to the failure modes."""
    high_contradiction: Annotated[float, Meta(ge=0)] = 0.3
    low_contradiction: Annotated[float, Meta(ge=0)] = 0.15
    step_ratio: Annotated[float, Meta(ge=1)] = 2.0
    lowest: Annotated[int, Meta(ge=1)] = 50

    def low_similarity(self) -> float | None:
        """Each embedder has its own scale, so the paper's cut-off holds only for the paper's."""
        if self.similarity_cutoff is None and self.embedder.partition("@")[0] in PAPER_EMBEDDERS:
            return PAPER_SIMILARITY_CUTOFF
        return self.similarity_cutoff

    def modes(self) -> list[str]:
        """The failure modes that these settings can tell apart."""
        has_cutoff = self.low_similarity() is not None
        return [mode for mode in MODE_NAMES if has_cutoff or mode not in _NEED_CUTOFF]

    def rate(self) -> str:
        """The contradiction rate behind the verdict: the paper's, where it is scored."""
        return "cr_published" if self.all_pairs else "cr_best_match"
