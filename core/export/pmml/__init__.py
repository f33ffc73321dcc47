"""The model as PMML 4.4."""

from whytree.core.export.judgement_words import refuse_judgement
from whytree.core.export.pmml.fields import Fields
from whytree.core.export.pmml.models import ModelWriter
from whytree.core.export.pmml.scorecard import ScorecardWriter
from whytree.core.export.pmml.writer import Writer
from whytree.core.export.unanswered import BLEND_TERMS, check_blending
from whytree.core.tree.model import Model

_TERMS = (
    "Spell each category exactly as in training: any other spelling counts as missing. "
    "A date is text such as 2024-03-31. A row that lacks a required value gets no answer."
)


def check(model: Model) -> None:
    """Refuses what `render` would, for its judgement or its names, without writing the trees."""
    refuse_judgement(model, "PMML")
    Fields(model).declare(Writer())


def render(model: Model, *, blend: str | None = None) -> bytes:
    refuse_judgement(model, "PMML")
    terms = _TERMS + (BLEND_TERMS if check_blending(model, "PMML", blend) else "")
    xml, fields = Writer(), Fields(model)
    with xml.within("PMML", xmlns="http://www.dmg.org/PMML-4_4", version="4.4"):
        with xml.within("Header", description=terms):
            xml.add("Application", name="whytree")
        fields.declare(xml)
        (ScorecardWriter if model.points else ModelWriter)(xml, fields, model).write()
    return xml.content()
