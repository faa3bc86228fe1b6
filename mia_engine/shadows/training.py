"""Training shadow models like the target."""

from dataclasses import dataclass, replace

import numpy as np

from mia_engine.core.errors import NotApplicableError, RunError
from mia_engine.core.outputs import ClassScores, Outputs
from mia_engine.core.progress import Span
from mia_engine.core.seeds import stream, subseed
from mia_engine.data.records import Records
from mia_engine.metrics.people import on_both_sides, repeated, shuffled_rows
from mia_engine.models.recipe import Job, job_of
from mia_engine.models.target import Target
from mia_engine.shadows.bank import Shadows, on_scale_of
from mia_engine.shadows.plan import has_two_a_side, shadow_membership
from mia_engine.shadows.settings import FEWEST_SHADOWS, ShadowSettings
from mia_engine.shadows.trainer import Trainer

# Soft labels need some pool to act on, even where the audited records alone fill a shadow.
_LEAST_SOFT_SHARE = 0.25


@dataclass(frozen=True)
class ShadowTrainer:
    """The attacker's means to train models like the `teacher`, which is the audit's target."""

    trainer: Trainer
    settings: ShadowSettings
    teacher: Target

    def train(
        self,
        records: Records,
        seed: int,
        *,
        span: Span,
        soft: bool = False,
        only_out: bool = False,
        first: int | None = None,
    ) -> Shadows:
        """Train shadows on shares of the audited records, topped up from the pool.

        With `soft`, the pool is labelled with the teacher's outputs. The audited records never
        are, since that would carry the target's memory into the shadows. It trains only the
        `first` so many if asked, or as many others if those would leave a record out.
        """
        member = plan_for(records, self.settings.count, seed)[:first]
        if first and not has_two_a_side(member):
            member = plan_for(records, first, seed)
        taught = self._pool_outputs(records) if soft else None
        if only_out:
            member[:] = False
        return self._trained(records, member, self._jobs(records, member, seed, taught), span)

    def early_counts(self, records: Records, seed: int) -> list[int]:
        """How many shadows have arrived whenever a first reading can be taken."""
        member = plan_for(records, self.settings.count, seed)
        counts = (FEWEST_SHADOWS << doubled for doubled in range(len(member).bit_length()))
        return [
            count
            for count in counts
            if count < len(member) and (count == FEWEST_SHADOWS or has_two_a_side(member[:count]))
        ]

    def _jobs(
        self, records: Records, member: np.ndarray, seed: int, taught: Outputs | None
    ) -> list[Job]:
        settings, size, members = self.settings, records.shape.rows, int(records.member.sum())
        only_out = not member.any()
        extra = round(settings.pool_share * size) or (size if only_out else size - members)
        if taught and not settings.pool_share:
            extra = max(extra, round(_LEAST_SOFT_SHARE * size))
        jobs, people = [], records.people_of(slice(None))
        for shadow, inside in enumerate(member):
            # The two shadows of a pair share their pool records, and differ only in the subjects.
            rng = stream(seed, "shadow pool", shadow if only_out else shadow // 2)
            own, pooled = np.flatnonzero(inside), shuffled_rows(records.pool, people, rng)[:extra]
            job = job_of(records, np.append(own, pooled), subseed(seed, "shadow", shadow))
            if taught:
                labels = _with_soft_labels(job.labels[: len(own)], taught.take(pooled))
                job = replace(job, labels=labels)
            jobs.append(job)
        return jobs

    def _trained(
        self, records: Records, member: np.ndarray, jobs: list[Job], span: Span
    ) -> Shadows:
        which = "shadow models" if len(jobs) == self.settings.count else "the first shadow models"
        try:
            models = self.trainer.train(jobs, records.audited, f"Training {which}", span)
        except RunError as error:
            raise RunError(f"A shadow model failed. {error}") from error
        sized = jobs[:1] if records.person is None else jobs
        typical = round(float(np.mean([len(job.rows) for job in sized])))
        return Shadows(member, models, records.known_labels, typical)

    def _pool_outputs(self, records: Records) -> Outputs:
        wanted = max(2, records.shape.rows // 4)
        if len(records.pool) < wanted:
            raise NotApplicableError(
                f"It needs at least {wanted} records set aside for the attacker, and "
                f"{len(records.pool)} are left. Lower data.records, or set data.subjects."
            )
        return self.teacher.outputs()


@dataclass(frozen=True)
class GuessedShadowTrainer(ShadowTrainer):
    """Each shadow is a blend of models by the `trainer` and the `others`, on the scale of `phi`."""

    others: tuple[Trainer, ...]
    phi: np.ndarray

    def _trained(
        self, records: Records, member: np.ndarray, jobs: list[Job], span: Span
    ) -> Shadows:
        trainers = (self.trainer, *self.others)
        edges = np.linspace(*span, len(trainers) + 1)
        each = [
            ShadowTrainer(trainer, self.settings, self.teacher)._trained(
                records, member, jobs, (edges[at], edges[at + 1])
            )
            for at, trainer in enumerate(trainers)
        ]
        blend = np.mean([on_scale_of(self.phi, one.phi) for one in each], axis=0)
        return replace(each[0], blended=on_scale_of(self.phi, blend))


def pair_of_jobs(records: Records, seed: int) -> list[Job]:
    """Two shadows that divide the audited records between them."""
    rows = map(np.flatnonzero, plan_for(records, 2, seed))
    return [job_of(records, own, subseed(seed, "shadow", at)) for at, own in enumerate(rows)]


def plan_for(records: Records, count: int, seed: int) -> np.ndarray:
    """Draw the shadows' members as the target's were: by person, unless most were divided."""
    # After coin flips, even the number of members is something that the attacker must not know.
    members = records.audited // 2 if records.coin else int(records.member.sum())
    person = repeated(records.person)
    if person is None or on_both_sides(records.member, person).mean() > 0.5:
        return shadow_membership(records.audited, members, count, seed)
    people = int(person.max()) + 1
    inside = round(people / 2) if records.coin else len(np.unique(person[records.member]))
    return np.asarray(shadow_membership(people, inside, count, seed)[:, person])


def _with_soft_labels(true: np.ndarray, taught: Outputs) -> np.ndarray:
    if not isinstance(taught, ClassScores):
        return np.append(true, taught.array)
    soft = np.exp(taught.log_probs)
    soft /= soft.sum(axis=1, keepdims=True)
    return np.vstack([np.eye(soft.shape[1])[true], soft])
