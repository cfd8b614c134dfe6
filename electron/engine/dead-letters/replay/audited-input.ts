// What the audit log keeps of a choice and of steps. A literal is most often a value from a message, such as the
// address to find or the one to write, so the log has the names of fields and the shape of expressions, but no literal.
import type { Plan } from '../../../../shared/model/change.ts';
import { replayOptionsSchema } from '../../../../shared/model/dead-letter.ts';
import type { LetterChoice, ReplayOptions, ReplayStep } from '../../../../shared/model/dead-letter.ts';
import type { Search } from '../../../../shared/model/search.ts';
import { positionOf } from '../letter.ts';
import type { Letter } from '../letter.ts';
import type { MessageSetSource } from '../message-set.ts';
import { describeStep, selectionFacts } from './selection-facts.ts';

const MASK = '…';
const POSITIONS_LISTED = 1000;
/** Their values are the names of topics and consumers, and Weir's own words. */
const PUBLIC_GROUPINGS = ['source', 'consumer', 'status'];

const STRING = String.raw`"""(?:\\[^]|[^])*?"""|'''(?:\\[^]|[^])*?'''|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;
const RAW_STRING = String.raw`"""[^]*?"""|'''[^]*?'''|"[^"]*"|'[^']*'`;
/** In order: what is kept (a subscript that names a field or an item), a comment, a string, a name, a number. */
const TOKEN = new RegExp(
  [
    String.raw`(?<kept>(?<=[\w\]])(?<!\bin)\[(?:"[^"\\]*"|'[^'\\]*'|\d{1,3})\])`,
    String.raw`(?<comment>\s*//.*)`,
    String.raw`(?<text>(?:[bB]?[rR]|[rR][bB])(?:${RAW_STRING})|[bB]?(?:${STRING})|["'][^]*)`,
    String.raw`(?<name>[A-Za-z_]\w*)`,
    String.raw`\.?\d(?:[eE][-+]|[\w.])*`,
  ].join('|'),
  'g',
);

/** As in `value.email == "…" && value.total > …`. */
export function withoutLiterals(expression: string): string {
  return expression.replace(TOKEN, (token, ...rest: unknown[]) => {
    const { kept, name, comment, text } = rest.at(-1) as Record<string, string | undefined>;
    if (kept !== undefined || name !== undefined) return token;
    if (comment !== undefined) return '';
    return text === undefined ? MASK : `"${MASK}"`;
  });
}

function masked(text: string | undefined): string | undefined {
  return text === undefined ? undefined : MASK;
}

function auditedStep(step: ReplayStep): string {
  return describeStep(step, { expression: withoutLiterals, value: () => undefined });
}

/** `positions` is cut short where `positionCount` is larger. */
export function auditedChoice({
  where,
  group,
  positions,
  ...rest
}: LetterChoice): LetterChoice & { positionCount: number | undefined } {
  return {
    ...rest,
    where: where && (withoutLiterals(where) || MASK),
    group: group && {
      by: withoutLiterals(group.by),
      value: group.value === null || PUBLIC_GROUPINGS.includes(group.by) ? group.value : MASK,
    },
    positions: positions?.slice(0, POSITIONS_LISTED),
    positionCount: positions?.length,
  };
}

function auditedSearch({ criteria, ...rest }: Search): Search {
  const { where, key, subject, contains, header, ignoreCase } = criteria;
  return {
    ...rest,
    columns: [],
    criteria: {
      where: where && (withoutLiterals(where) || MASK),
      key: masked(key),
      subject: masked(subject),
      contains: masked(contains),
      header: header && { name: header.name, value: masked(header.value) },
      ignoreCase,
    },
  };
}

/** A plan's facts, with those of `selectionFacts` written again without literals. */
export function auditedFacts(
  facts: Plan['facts'],
  from: MessageSetSource,
  choice: LetterChoice,
  steps: ReplayStep[],
): Plan['facts'] {
  const source = 'search' in from ? { search: auditedSearch(from.search) } : from;
  const { where, group } = auditedChoice(choice);
  const audited = new Map(selectionFacts(source, { ...choice, where, group }, steps, auditedStep));
  return facts.map(([label, value]) => [label, audited.get(label) ?? value]);
}

/**
 * The positions of `due` say what a choice without its literals cannot. `edited` are those of the letters whose values
 * were written by hand.
 */
export function auditedReplay(
  from: MessageSetSource,
  choice: LetterChoice,
  options: ReplayOptions,
  due: Letter[],
  edited: string[],
): Record<string, unknown> {
  // Parsing drops the edit, and what else the operation's input has, such as the choice with its literals.
  const { steps, ...settings } = replayOptionsSchema.omit({ edit: true }).parse(options);
  return {
    ...('search' in from ? { search: auditedSearch(from.search) } : from),
    choice: auditedChoice(choice),
    ...settings,
    steps: steps.map(auditedStep),
    toSend: { count: due.length, positions: due.slice(0, POSITIONS_LISTED).map(positionOf) },
    edited,
  };
}
