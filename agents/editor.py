"""Assembles the writer's results into a draft in which every sentence has a verdict."""

from ..nlp.language import is_english
from ..nlp.markup import format_source_sentence
from ..nlp.tokens import STOP_WORDS, mentions_any_topic, tokenize_text
from ..planner.view import WorkflowView
from ..state.evidence import Claim
from ..state.stop import StopCode, StopReason
from ..state.tasks import Draft, Section, Task, TaskResult
from ..verification.claims import split_claims
from ..verification.conflicts import find_conflicts
from ..verification.validator import AnswerDoubt
from . import text_edits
from .answering.review import abstain_in_section, apply_doubt, verify_answer
from .context import RunContext


class DraftEditor:
    """Its methods run the neural models, so call them in a thread."""

    def __init__(self, view: WorkflowView, context: RunContext) -> None:
        self._view, self._context, self._analysis = view, context, view.analysis
        self._claims_by_text = {claim.text: claim for claim in view.draft.claims}

    def merge_results(self) -> Draft:
        """The draft with the writer's new results applied, where they verify no worse than the text before."""
        previous, results = self._view.draft, self._view.unmerged_results
        sections = {
            section.title: section if section.claims else self._verify_section(section) for section in previous.sections
        }
        is_stalled, review_issue = bool(results), None
        for result in results:
            task, current = result.task, sections.get(result.task.section)
            revised = self._verify_result(result, [other for other in sections.values() if other is not current])
            if revised.claims and (
                not current or task.requested_by_user or self._is_improvement(revised, current, task)
            ):
                is_stalled, sections[task.section] = False, revised
            elif task.requested_by_user:
                message = "the writer did not make the change that was asked for"
                review_issue = StopReason(code=StopCode.REVISION_FAILED, message=message)
        titles = [*self._view.outline, *(s.title for s in previous.sections), *self._view.researched_titles, *sections]
        return Draft(
            sections=[sections[title] for title in dict.fromkeys(titles) if title in sections],
            merged_task_names=[*previous.merged_task_names, *(result.task.name for result in results)],
            review_issue=review_issue,
            validation_issue=None if results else previous.validation_issue,
            is_edited=previous.is_edited and not results,
            is_stalled=is_stalled,
        )

    def postprocess_draft(self, draft: Draft) -> tuple[Draft, int]:
        """The last edits, once the writer can do no more. Also returns the number of contradicted sentences replaced."""
        sections, replaced_count = list(draft.sections), 0
        for index, section in enumerate(sections):
            if section.answer:
                continue
            changes = {n: _get_source_wording(claim) for n, claim in enumerate(section.claims) if claim.contradicted}
            replaced_count += len(changes)
            changes |= dict.fromkeys(text_edits.find_repeated_claims(section, sections[:index]), "")
            earlier_sentences = [claim.text for other in sections[:index] for claim in other.claims]
            text = text_edits.remove_duplicate_sentences(
                text_edits.replace_claims(section.text, changes), earlier_sentences
            )
            sections[index] = self._verify_section(section.model_copy(update={"text": text}))
        for index, section in enumerate([] if self._view.state.feedback else sections):
            if not section.answer:
                sections[index] = self._append_list(section, self._find_omitted_sentences(section, sections))
        return self._replace_sections(draft, sections), replaced_count

    def find_doubts(self) -> dict[str, AnswerDoubt]:
        """The doubts on the draft's answers, by section title."""
        return {
            section.title: doubt
            for section in self._view.draft.sections
            if (question := self._analysis.get_question(section.title))
            and (doubt := self._find_doubt(question, section))
        }

    def _find_doubt(self, question: str, section: Section) -> AnswerDoubt | None:
        expects_other_language = not (self._analysis.is_english or self._analysis.language or section.answer)
        if expects_other_language and is_english(section.text) and STOP_WORDS.intersection(tokenize_text(section.text)):
            return AnswerDoubt("the answer is in English, and the question is not")
        return self._context.validator.validate_answer(question, section, self._view.get_evidence(section))

    def apply_doubts(self, doubts: dict[str, AnswerDoubt]) -> Draft:
        """Records `doubts` on the draft, and adds the closest quotes to each doubted answer."""
        sections = []
        for section in self._view.draft.sections:
            if doubt := doubts.get(section.title):
                question, evidence = self._analysis.get_question(section.title), self._view.get_evidence(section)
                section = apply_doubt(section, doubt, question, evidence, self._context)
            sections.append(section)
        message = "; ".join(dict.fromkeys(doubt.message for doubt in doubts.values() if not doubt.is_unanswered))
        issue = StopReason(code=StopCode.ANSWER_DOUBTED, message=message) if message else None
        return self._view.draft.model_copy(update={"sections": sections, "validation_issue": issue})

    def _replace_sections(self, draft: Draft, sections: list[Section]) -> Draft:
        conflicts = find_conflicts(
            [c for s in sections if not (s.answer and s.answer.kind in ("none", "comparison")) for c in s.claims],
            self._context.retriever.lookup_passages,
        )
        return draft.model_copy(update={"sections": [s for s in sections if s.claims], "conflicts": conflicts})

    def _is_improvement(self, revised: Section, current: Section, task: Task) -> bool:
        if task.is_retry:
            return not (revised.is_abstention or revised.unsupported_claims)
        # A correction that fixes nothing is as likely to spoil what was right.
        return len(revised.unsupported_claims) + bool(task.unsupported_claims) <= len(current.unsupported_claims)

    def _find_omitted_sentences(self, section: Section, sections: list[Section]) -> list[str]:
        analysis, evidence = self._analysis, self._view.get_evidence(section)
        is_covered = any(result.is_full_document or result.table_question for result in self._view.get_context(section))
        if (
            not (section.title or analysis.answer_form == "brief")
            or is_covered
            or analysis.word_count
            or analysis.language
        ):
            return []
        # A file that the writer did not cite at all is probably irrelevant.
        cited_sources = {citation.source for claim in section.claims for citation in claim.citations}
        relevant = [
            passage for passage in evidence if passage.source in cited_sources or passage.source == evidence[0].source
        ]
        written = [claim.text for other in sections for claim in other.claims if claim.verdict == "supported"]
        return text_edits.find_omitted_quantities(relevant, " ".join(written))

    def _append_list(self, section: Section, sentences: list[str]) -> Section:
        text = "\n".join([section.text, "", *(f"- {sentence}" for sentence in sentences)]).strip()
        return self._verify_section(section.model_copy(update={"text": text}))

    def _verify_result(self, result: TaskResult, other_sections: list[Section]) -> Section:
        task = result.task
        section = Section(title=task.section, text=result.text, context_from=task.context_from, answer=result.answer)
        question, evidence = self._analysis.get_question(task.section), self._view.get_evidence(section)
        if result.answer:
            return section.model_copy(
                update={"claims": verify_answer(result.answer, result.claims, question, evidence, self._context)}
            )
        other_sentences = [claim.text for other in other_sections for claim in other.claims]
        text = text_edits.remove_duplicate_sentences(text_edits.apply_revision(result), other_sentences)
        if not text and question and evidence and text_edits.is_abstention(result.text) and not task.previous_text:
            return abstain_in_section(section, question, evidence, self._context)
        return self._verify_section(
            section.model_copy(update={"text": text_edits.remove_topics(text, self._analysis.remove_topics)})
        )

    def _verify_section(self, section: Section) -> Section:
        return section.model_copy(
            update={"claims": [self._verify_sentence(s, section) for s in split_claims(section.text)], "answer": None}
        )

    def _verify_sentence(self, sentence: str, section: Section) -> Claim:
        if not self._context.config.is_grounded:
            return Claim(text=sentence, verdict="unchecked", reason="there are no sources", reason_code="no_sources")
        if sentence not in self._claims_by_text:
            question, evidence = (
                "" if section.title else self._analysis.question[:400],
                self._view.get_evidence(section),
            )
            claim = self._context.verifier.verify_claim(sentence, evidence, question, self._analysis.include_outdated)
            self._claims_by_text[sentence] = claim
            self._context.emit({"kind": "claim", "text": sentence, "verdict": claim.verdict})
        return self._claims_by_text[sentence]


def remove_topics_from_draft(draft: Draft, topics: list[str]) -> Draft:
    """`draft` without the sections and sentences that mention one of `topics`."""
    sections = [
        section.model_copy(update={"text": text, "claims": [claim for claim in section.claims if claim.text in text]})
        for section in draft.sections
        if not mentions_any_topic(section.title, topics) and (text := text_edits.remove_topics(section.text, topics))
    ]
    return draft.model_copy(update={"sections": sections})


def _get_source_wording(claim: Claim) -> str:
    """A table row is given under its headers."""
    citation = claim.citations[0]
    return format_source_sentence(citation.context if citation.is_row else citation.quote)
