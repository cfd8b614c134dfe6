import { REPLAY_HEADER } from '../../../../shared/model/dead-letter.ts';
import { FIELD_ROLES, formatFieldRef } from '../../../../shared/model/queue-fields.ts';
import type { FieldMap, FieldRef, FieldRole } from '../../../../shared/model/queue-fields.ts';
import { fromByteList, isJsonObject, LetterContent } from './content.ts';
import type { StoredContent } from './content.ts';
import { encodingOf, isBase64 } from './encoding.ts';
import { headerEntries } from './field-reader.ts';
import { scoreName, STRONG } from './names.ts';
import type { NameScores } from './names.ts';

const MAX_DEPTH = 3;
const MAX_CANDIDATES = 2000;
const MAX_ALTERNATIVES = 8;
/** Each lookup asks the broker, so only a few values of a few fields are tried. */
const FIELDS_LOOKED_UP = 8;
const VALUES_LOOKED_UP = 4;
const TOPIC_LIKE = /^(?=.*\p{L})[^\s\p{C}]{1,300}$/u;

export interface SampledLetter {
  record: StoredContent;
  /** What a convention of the broker has read from it, if one has. */
  known?: { hasOrigin: boolean; hasReason: boolean } | undefined;
}

export interface ProposalContext {
  /** Whether a header belongs to a convention or to the broker. */
  isTaken(header: string): boolean;
  /** Whether this is the name or a subject of a topic that exists, other than the queue. */
  namesTopic(text: string): Promise<boolean>;
}

/** A header or a field that the sample has. */
interface FieldCandidate {
  ref: FieldRef;
  name: string;
  scores: NameScores;
  namesTopics: boolean;
}

interface SurveyedLetter extends SampledLetter {
  content: LetterContent;
  headers: FieldCandidate[];
  /** The fields of its value, without those inside its payload. */
  fields: FieldCandidate[];
  payload: FieldCandidate | undefined;
}

type RoleChoice = Partial<Record<FieldRole, FieldCandidate | undefined>>;

function best(candidates: FieldCandidate[], role: FieldRole): FieldCandidate | undefined {
  return candidates.filter(({ scores }) => scores[role] !== undefined).sort(byScore(role))[0];
}

function byScore(role: FieldRole): (one: FieldCandidate, other: FieldCandidate) => number {
  // A field whose values name topics comes before any whose name only suggests it.
  const scoreOf = ({ scores, namesTopics }: FieldCandidate): number =>
    (scores[role] ?? 0) + (namesTopics && (role === 'origin' || role === 'subject') ? 2 * STRONG : 0);
  return (one, other) => scoreOf(other) - scoreOf(one);
}

/** How strongly its name says that it is the origin. */
function hintOf({ scores }: FieldCandidate): number {
  return Math.max(scores.origin ?? 0, scores.subject ?? 0);
}

function isInside({ ref }: FieldCandidate, { ref: outer }: FieldCandidate): boolean {
  return 'path' in ref && 'path' in outer && outer.path.every((step, depth) => ref.path[depth] === step);
}

/** A client's own record, such as KafkaJS's `{key, value, headers, offset}`, wraps the payload once more. */
function isClientRecord(value: unknown): boolean {
  const names = new Set(isJsonObject(value) ? Object.keys(value).map((name) => name.toLowerCase()) : []);
  return names.has('value') && (names.has('offset') || (names.has('key') && names.has('headers')));
}

function payloadOf(fields: FieldCandidate[], content: LetterContent): FieldCandidate | undefined {
  const named = fields.filter(({ ref, scores }) => {
    const value = scores.payload === undefined ? undefined : content.get(ref);
    if (typeof value === 'object') return !isClientRecord(value);
    // A bare `message` that is a sentence is the error's.
    return typeof value === 'string' && (scores.payload! > 1 || /^\s*[{[]/.test(value) || isBase64([value]));
  });
  const isStrong = ({ scores }: FieldCandidate): boolean => scores.payload! >= STRONG;
  // Within a payload only a name such as `original_event` can mark another.
  const outermost = named.filter(
    (one) => !named.some((outer) => outer !== one && isInside(one, outer) && (isStrong(outer) || !isStrong(one))),
  );
  return best(outermost, 'payload');
}

/** Null for a number, a list or an object. */
function textOf({ ref }: FieldCandidate, content: LetterContent): string | null {
  return 'header' in ref || typeof content.get(ref) === 'string' ? content.text(ref, 'first') : null;
}

/** Only in a letter that records a failure may a field with any name be the origin. */
function possibleOrigins({ headers, fields, payload, known }: SurveyedLetter): FieldCandidate[] {
  if (known?.hasOrigin) return [];
  const hasReason = (among: FieldCandidate[]): boolean => among.some(({ scores }) => scores.reason);
  const isHinted = (field: FieldCandidate): boolean => hintOf(field) > 0;
  return [
    ...(hasReason(headers) ? headers : headers.filter(isHinted)),
    ...(payload && hasReason(fields) ? fields : fields.filter(isHinted)),
  ].filter(({ scores }) => scores.origin !== undefined && !scores.reason && !scores.consumer);
}

/** Whether a field's value in this letter suits a role that its name suggests. */
function suits(role: FieldRole, field: FieldCandidate, content: LetterContent): boolean {
  const { ref, scores, namesTopics } = field;
  const score = scores[role];
  if (score === undefined) return false;
  switch (role) {
    case 'origin':
    case 'subject': {
      // A name such as `x-original-topic` is enough, since the topic may have been deleted.
      const isPlace = textOf(field, content) !== null && (namesTopics || score > STRONG);
      return isPlace && (role === 'subject' || scores.subject === undefined);
    }
    case 'partition':
    case 'attempts':
      return /^\d+$/.test(content.numberOrText(ref) ?? '');
    case 'offset':
      return /^\d+$|\d[:,@]\d/.test(content.numberOrText(ref) ?? '');
    case 'reason':
      return textOf(field, content) !== null || (Array.isArray(content.get(ref)) && content.text(ref) !== '[]');
    case 'consumer':
      return textOf(field, content) !== null;
    case 'headers':
      return headerEntries(content.get(ref)) !== undefined;
    case 'payload':
    case 'key':
    case 'remove':
      return content.get(ref) !== undefined;
  }
}

function chooseAmong(among: FieldCandidate[], roles: FieldRole[], content: LetterContent): RoleChoice {
  const choice: RoleChoice = {};
  for (const role of roles) {
    const suited = among.filter((field) => suits(role, field, content));
    if (suited.length > 0) choice[role] = best(suited, role);
  }
  return choice;
}

function placeIn({ origin, subject }: RoleChoice): FieldCandidate | undefined {
  return origin ?? subject;
}

/**
 * An ordinary message can have a `data`, a `topic` or an `error` of its own, so its value must show two signs of a
 * failure. It must show three where the headers describe the failure already, or where no sign is about failing.
 */
function isAboutFailure(inValue: RoleChoice, hasDescribingHeaders: boolean): boolean {
  const { payload, reason } = inValue;
  const place = placeIn(inValue);
  const isPlaceStrong = place !== undefined && hintOf(place) >= STRONG;
  const signs = [payload, (payload?.scores.payload ?? 0) >= STRONG, place, isPlaceStrong, reason];
  const isDoubtful = hasDescribingHeaders || (!reason && !isPlaceStrong);
  return signs.filter(Boolean).length >= (isDoubtful ? 3 : 2);
}

/** The best field for each role in one letter. */
function chooseFields({ content, headers, fields, payload, known }: SurveyedLetter): RoleChoice {
  const wanted: FieldRole[] = ['attempts', 'consumer'];
  if (!known?.hasReason) wanted.push('reason');
  if (!known?.hasOrigin) wanted.push('origin', 'subject', 'partition', 'offset', 'key');
  const inHeaders = chooseAmong(headers, wanted, content);
  const inValue = { ...chooseAmong(fields, [...wanted, 'headers'], content), payload };
  const isDescribed = known?.hasReason === true || (inHeaders.reason ?? placeIn(inHeaders)) !== undefined;
  const choice = isAboutFailure(inValue, isDescribed) ? { ...inHeaders, ...inValue } : { ...inHeaders };
  if (!choice.payload) Object.assign(choice, { key: inHeaders.key, headers: undefined });
  if (!placeIn(choice)) Object.assign(choice, { partition: undefined, offset: undefined });
  return known || choice.reason || choice.payload || placeIn(choice) ? choice : {};
}

/** The headers and fields of a sample, and the roles that their names and values suggest. */
export class FieldSurvey {
  readonly #candidates = new Map<string, FieldCandidate>();
  readonly #letters: SurveyedLetter[];
  readonly #context: ProposalContext;

  constructor(sample: SampledLetter[], context: ProposalContext) {
    this.#context = context;
    this.#letters = sample.map((letter) => this.#survey(letter));
  }

  get available(): string[] {
    const shown = this.#letters.flatMap(({ headers, fields, payload }) => [
      ...headers,
      ...fields,
      ...(payload ? [payload] : []),
    ]);
    return [...new Set(shown.map(({ name }) => name))].sort();
  }

  /** Known without asking the broker. */
  get mayHaveReason(): boolean {
    return this.#candidates.values().some(({ scores }) => scores.reason);
  }

  /** After `propose`: whether some field names a topic that exists. */
  get namesTopics(): boolean {
    return this.#candidates.values().some(({ namesTopics }) => namesTopics);
  }

  async propose(): Promise<FieldMap> {
    await this.#lookUpValues();
    const choices = this.#letters.map((letter) => ({ letter, choice: chooseFields(letter) }));
    const fields: FieldMap = {};
    const used = new Set<FieldCandidate>();
    for (const role of FIELD_ROLES) {
      const byField = Map.groupBy(choices, ({ choice }) => choice[role]);
      const chosen = [...byField.keys()].filter((field) => field !== undefined);
      chosen.sort((one, other) => byScore(role)(one, other) || byField.get(other)!.length - byField.get(one)!.length);
      for (const field of chosen.slice(0, MAX_ALTERNATIVES)) {
        const contents = byField.get(field)!.map(({ letter }) => letter.content);
        (fields[role] ??= []).push(formatFieldRef({ ...field.ref, encoding: encodingOf(role, field.ref, contents) }));
        used.add(field);
      }
    }
    const added = [...this.#candidates.values()].filter((field) => field.scores.remove && !used.has(field));
    if (used.size > 0 && added.length > 0) fields.remove = added.slice(0, 2 * MAX_ALTERNATIVES).map(({ name }) => name);
    return fields;
  }

  #candidate(ref: FieldRef): FieldCandidate[] {
    const name = formatFieldRef(ref);
    if (!this.#candidates.has(name) && this.#candidates.size < MAX_CANDIDATES) {
      this.#candidates.set(name, { ref, name, scores: scoreName(ref), namesTopics: false });
    }
    const candidate = this.#candidates.get(name);
    return candidate ? [candidate] : [];
  }

  #fieldsIn(value: unknown, outer: string[]): FieldCandidate[] {
    if (!isJsonObject(value) || outer.length === MAX_DEPTH || fromByteList(value)) return [];
    return Object.entries(value).flatMap(([name, inner]) => {
      const path = [...outer, name];
      return inner === null ? [] : [...this.#candidate({ encoding: 'plain', path }), ...this.#fieldsIn(inner, path)];
    });
  }

  #survey(letter: SampledLetter): SurveyedLetter {
    const content = new LetterContent(letter.record);
    const headers = letter.record.headers.flatMap(([header]) =>
      !header || header === REPLAY_HEADER || this.#context.isTaken(header)
        ? []
        : this.#candidate({ encoding: 'plain', header }),
    );
    const all = letter.known?.hasOrigin ? [] : this.#fieldsIn(content.at([]), []);
    const keysAndHeaders = all.filter(({ scores }) => scores.key ?? scores.headers);
    const outer = all.filter((field) => !keysAndHeaders.some((other) => other !== field && isInside(field, other)));
    const payload = payloadOf(outer, content);
    const fields = outer.filter((field) => !payload || !isInside(field, payload));
    return { ...letter, content, headers, fields, payload };
  }

  async #lookUpValues(): Promise<void> {
    const values = new Map<FieldCandidate, Set<string>>();
    for (const letter of this.#letters) {
      for (const field of possibleOrigins(letter)) {
        const text = textOf(field, letter.content);
        if (text !== null && TOPIC_LIKE.test(text))
          values.set(field, (values.get(field) ?? new Set<string>()).add(text));
      }
    }
    const likeliest = [...values].sort(
      ([one, ofOne], [other, ofOther]) => hintOf(other) - hintOf(one) || ofOne.size - ofOther.size,
    );
    const lookUp = async ([field, texts]: [FieldCandidate, Set<string>]): Promise<void> => {
      // A telling name needs one value that is a topic, and any other name needs all of them to be.
      const isHinted = hintOf(field) > 0;
      for (const text of texts.values().take(VALUES_LOOKED_UP)) {
        field.namesTopics = await this.#context.namesTopic(text);
        if (field.namesTopics === isHinted) return;
      }
    };
    await Promise.all(likeliest.slice(0, FIELDS_LOOKED_UP).map(lookUp));
  }
}
