import { byLargestBacklog, figureOf, toBacklog } from '../../../shared/model/backlog.ts';
import { FINDING_CODES, severityRank } from '../../../shared/model/finding.ts';
import type { BacklogEntry, Finding, LayoutChangeEvent, Throughput } from '../../../shared/model/finding.ts';
import type { Load } from '../../../shared/model/stats.ts';
import type { Part } from '../../../shared/model/topic.ts';
import { capitalised } from '../text/words.ts';
import type { Observation } from './observation.ts';
import { joined, partsNamed, total } from './words.ts';

const LISTED = 8;
const BUSIEST = 4;
const SUMMED = ['messagesInPerSecond', 'messagesOutPerSecond', 'sizeBytes'] as const;

/** What the overview shows of one topic. */
export interface Figures {
  load: Pick<Load, 'messagesInPerSecond' | 'messagesOutPerSecond' | 'sizeBytes'> | null;
  backlogs: BacklogEntry[];
  /** Layout changes: those that the layout itself records, and those that Weir noticed between two samples. */
  recorded: LayoutChangeEvent[];
  noticed: LayoutChangeEvent[];
  owners: Map<string, string | null> | null;
}

export const NO_FIGURES: Figures = { load: null, backlogs: [], recorded: [], noticed: [], owners: null };

function recordedChanges(topic: string, noun: string, parts: Part[]): LayoutChangeEvent[] {
  const made = parts.filter(({ parents, createdAt }) => parents.length > 0 && createdAt !== null);
  return [...Map.groupBy(made, ({ parents }) => parents.join()).values()].slice(-LISTED).map((children) => {
    const { parents, createdAt } = children[0]!;
    const isMigration = parts.some(({ id, legacy }) => legacy && parents.includes(id));
    const reshaped = parents.length > 1 ? 'merged' : children.length > 1 ? 'split' : 'rebucketed';
    const verb = isMigration ? 'migrated' : reshaped;
    const text = `${capitalised(partsNamed(noun, parents))} ${verb} into ${joined(children.map(({ id }) => id))}`;
    return { topic, at: createdAt!, text };
  });
}

function noticedChanges(noun: string, parts: Part[], owners: Figures['owners']): string[] {
  if (!owners) return [];
  const added = parts.filter(({ id, parents }) => !owners.has(id) && parents.length === 0).map(({ id }) => id);
  const moved = parts.filter(({ id, owner }) => owner !== null && (owners.get(id) ?? owner) !== owner);
  return [
    ...(added.length > 0 ? [`${capitalised(partsNamed(noun, added))} added`] : []),
    ...[...Map.groupBy(moved, ({ owner }) => owner)].map(
      ([owner, own]) =>
        `${capitalised(
          partsNamed(
            noun,
            own.map(({ id }) => id),
          ),
        )} moved to ${owner}`,
    ),
  ];
}

export function figuresOf(topic: string, noun: string, { at, facts }: Observation, earlier: Figures): Figures {
  const { stats, subscriptions = [], layout } = facts;
  const backlogs = subscriptions
    .filter(({ backlog }) => backlog !== 0)
    .map((one): BacklogEntry => {
      const { name, backlog, unit } = one;
      const before = earlier.backlogs.find(({ subscription }) => subscription === name)?.backlog ?? backlog;
      const trend =
        backlog === null || before === null || backlog === before ? null : backlog > before ? 'rising' : 'falling';
      return { topic, subscription: name, ...toBacklog(figureOf(one)), unit, trend };
    });
  const { messagesInPerSecond = null, messagesOutPerSecond = null, sizeBytes = null } = stats ?? {};
  const figures = { ...earlier, backlogs, load: { messagesInPerSecond, messagesOutPerSecond, sizeBytes } };
  if (!layout) return figures;
  const { parts } = layout;
  const seen = noticedChanges(noun, parts, earlier.owners).map((text) => ({ topic, at, text }));
  return {
    ...figures,
    recorded: recordedChanges(topic, noun, parts),
    noticed: [...earlier.noticed, ...seen].slice(-LISTED),
    owners: new Map(parts.map(({ id, owner }) => [id, owner ?? earlier.owners?.get(id) ?? null])),
  };
}

export function bySeverity(one: Finding, other: Finding): number {
  return (
    Number(one.muted) - Number(other.muted) ||
    severityRank(other.severity) - severityRank(one.severity) ||
    FINDING_CODES.indexOf(one.code) - FINDING_CODES.indexOf(other.code) ||
    (one.id < other.id ? -1 : 1)
  );
}

export function summarise(topics: { name: string; figures: Figures }[]): {
  throughput: Throughput;
  backlogs: BacklogEntry[];
  layoutChanges: LayoutChangeEvent[];
} {
  const sum = (name: keyof NonNullable<Figures['load']>): number | null => {
    const told = topics.flatMap(({ figures }) => figures.load?.[name] ?? []);
    // If some topics gave no figure, a sum of zero would claim too much, so it is unknown.
    return told.length > 0 && (told.length === topics.length || total(told) > 0) ? total(told) : null;
  };
  const rates = topics.flatMap(({ name, figures }) => {
    const rate = figures.load?.messagesInPerSecond ?? null;
    return rate === null ? [] : [{ topic: name, messagesInPerSecond: rate }];
  });
  const greatest = <T>(items: T[], size: (item: T) => number, count = LISTED): T[] =>
    items
      .filter((item) => size(item) > 0)
      .sort((one, other) => size(other) - size(one))
      .slice(0, count);
  return {
    throughput: {
      messagesInPerSecond: sum('messagesInPerSecond'),
      messagesOutPerSecond: sum('messagesOutPerSecond'),
      sizeBytes: sum('sizeBytes'),
      partial: SUMMED.filter(
        (name) => sum(name) !== null && topics.some(({ figures }) => typeof figures.load?.[name] !== 'number'),
      ),
      topics: rates.length,
      busiest: greatest(rates, (rate) => rate.messagesInPerSecond, BUSIEST),
    },
    backlogs: topics
      .flatMap(({ figures }) => figures.backlogs)
      .sort(byLargestBacklog)
      .slice(0, LISTED),
    layoutChanges: greatest(
      topics.flatMap(({ figures }) => [...figures.recorded, ...figures.noticed]),
      ({ at }) => at,
    ),
  };
}
