// What the name of a header or a field suggests. The words are those of Spring Cloud Stream, SmallRye, Watermill and
// Karafka, and of teams' own producers.

import type { FieldRef, FieldRole } from '../../../../shared/model/queue-fields.ts';

/** How well a name fits each role. From STRONG on, the name alone says that the field is about a failure. */
export type NameScores = Partial<Record<FieldRole, number>>;
export const STRONG = 10;

const ORIGINAL = /\b(original|orig|origin|source|src|real|raw|from)\b/;
const FAILURE = /\b(dlq|dlt|dead|deadletter|death|poison|poisoned|failed|failure|errors?|err|exception)\b/;
/** Such a name is about another place than the origin. */
const ELSEWHERE = /\b(reply|response|target|destination|dest|to|next|retry)\b/;
/** These words may stand around any name without changing what it means. */
const FILLER =
  /\b(x|kafka|nats|js|pulsar|original|orig|origin|source|src|real|raw|from|dlq|dlt|dead|letter|deadletter|poison|poisoned|failed|base64|b64|meta|metadata)\b/g;

const PLACES: [FieldRole, RegExp][] = [
  ['origin', /\b(topic|stream|queue|channel)( name)?$/],
  ['subject', /\b(subject|subj|routing key)$/],
  ['partition', /\bpartition( id)?$/],
  ['offset', /\b(offset|seq|sequence|(message|msg) id)$/],
];
/** Best first. A sentence makes better groups than a class, and a class is shorter than a stack trace. */
const REASONS = [
  /\b(errors?|err|exception|failure|fail) (message|msg|text|description|details?)$/,
  /\b(error|err|exception)$/,
  /\b(reason|failure)$/,
  /\bcause( message)?$/,
  /\b(errors?|err|exception|failure) (class|class name|fqcn|type|name|kind|code)$|^errors$/,
  /\b(stack|stacktrace|stack trace|traceback|backtrace)$/,
];
const PAYLOADS = [/^((message|msg|event|record) )?(payload|value|body|data|content)$/, /^(message|msg|event|record|)$/];
const ATTEMPTS = /\b(attempts?|retries|tries|deliveries|delivered|(retry|delivery|redelivery|failure|receive) count)\b/;
const NOT_A_COUNT = /\b(max|limit|at|time|timestamp|delay|left|remaining)\b/;

/** Lower case, with a space between words, however the name joins them. */
function wordsOf(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .replace(/([A-Z]+)([A-Z][a-z])/g, '$1 $2')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, ' ')
    .trim();
}

function withoutFiller(words: string): string {
  return words.replace(FILLER, '').replace(/ +/g, ' ').trim();
}

function nameOf(ref: FieldRef): string {
  return 'header' in ref ? ref.header : String(ref.path.at(-1));
}

export function saysBase64(ref: FieldRef): boolean {
  return /\b(base64|b64)\b/.test(wordsOf(nameOf(ref)));
}

export function scoreName(ref: FieldRef): NameScores {
  const own = wordsOf(nameOf(ref));
  // A nested field is also named by what holds it, as in `error.message`.
  const whole = 'header' in ref ? own : wordsOf(ref.path.slice(-2).join(' '));
  const [core, ownCore] = [withoutFiller(whole), withoutFiller(own)];
  const isQualified = ORIGINAL.test(whole) || FAILURE.test(whole);
  const scores: NameScores = {};
  if (!ELSEWHERE.test(whole)) {
    for (const [role, pattern] of PLACES) {
      // A bare message id is the application's own.
      if (pattern.test(core) && (isQualified || !core.endsWith(' id') || role === 'partition')) {
        scores[role] = (isQualified ? STRONG : 2) + (ORIGINAL.test(whole) ? 1 : 0);
      }
    }
    // Any other field is the origin only if its values name topics.
    scores.origin ??= ORIGINAL.test(own) && ownCore === '' ? 1 : 0;
  }
  const reason = REASONS.findIndex((pattern) => pattern.test(core));
  // A word such as `cancel_reason` is the application's own.
  const isOwnWord = /\b(reason|cause)$/.test(core) && ownCore.includes(' ') && !FAILURE.test(whole);
  if (reason >= 0 && !isOwnWord) scores.reason = REASONS.length - reason;
  if (ATTEMPTS.test(core) && !NOT_A_COUNT.test(core)) scores.attempts = 1;
  if (/\b(consumer|consumer group|group id|subscription|durable)( name| id)?$/.test(core)) scores.consumer = 2;
  else if (isQualified && /\b(group|handler|subscriber|service|processor|worker)( name)?$/.test(core))
    scores.consumer = 1;
  if (/^((message|msg|record) )?key$/.test(ownCore) && ('path' in ref || isQualified)) scores.key = isQualified ? 2 : 1;
  if ('path' in ref) {
    const bare = ownCore.replace(/ ?\b(bytes|json|text|string)$/, '');
    const payload = PAYLOADS.findIndex((pattern) => pattern.test(bare));
    const isOriginal = /\b(original|orig|raw|failed)\b/.test(own);
    if (payload >= 0 && (bare !== '' || isOriginal) && (isOriginal || !FAILURE.test(whole))) {
      scores.payload = (isOriginal ? STRONG : 0) + PAYLOADS.length - payload;
    }
    if (/^((message|msg|record) )?(headers|properties)$/.test(ownCore)) scores.headers = isQualified ? 2 : 1;
  } else if (FAILURE.test(whole) || scores.reason || /\boriginal timestamp( type)?$/.test(whole)) scores.remove = 1;
  return scores;
}
