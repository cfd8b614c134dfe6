// What a replay must refuse or say where its letters are home-made, or their source is a guess.

import type { ReplayOptions } from '../../../../shared/model/dead-letter.ts';
import { WeirError } from '../../../../shared/model/errors.ts';
import { originFields, parseFieldRef } from '../../../../shared/model/queue-fields.ts';
import type { FieldMap, SourceGuess } from '../../../../shared/model/queue-fields.ts';
import { counted } from '../../text/words.ts';
import { guessAmong } from '../letter.ts';
import type { Letter } from '../letter.ts';
import type { MessageSet } from '../message-set.ts';
import type { QueueReading } from '../queue-reading.ts';

/** The fields that a writer has put into the value, which is then not the original's. */
function wrapping(fields: FieldMap): string[] {
  return fields.payload ?? originFields(fields).filter((field) => 'path' in parseFieldRef(field)!);
}

function describeWrapping({ proposed }: QueueReading): string {
  const fields = wrapping(proposed).join(' or ');
  return proposed.payload
    ? `The letters look like envelopes, with the original in ${fields}`
    : `The letters name their origin in ${fields}, so their values may not be the originals`;
}

function byReading({ reader }: MessageSet, letters: readonly Letter[]): [QueueReading, readonly Letter[]][] {
  if (reader.readings.size === 1) return [[reader.readings.values().next().value!, letters]];
  return [...reader.readings].map(([topic, reading]) => [
    reading,
    letters.filter(({ storedIn }) => storedIn === topic),
  ]);
}

/** For a replay without a target. Throws unless each letter has one source to go to, and is sure to be the original. */
export function checkSources(messageSet: MessageSet, due: readonly Letter[]): void {
  for (const [reading, letters] of byReading(messageSet, due)) {
    const { contradicted, proposed, missingSources, topic } = reading;
    const remedy = { kind: 'confirmFields', queue: topic.summary.name } as const;
    const named = originFields(proposed).join(' or ');
    const disputed = letters.find(({ source, sourceGuess }) => sourceGuess === 'fields' && source !== contradicted);
    if (contradicted !== null && disputed) {
      const cause = `The queue's name suggests that its letters came from ${contradicted}, but their ${named} says ${disputed.source}.`;
      throw new WeirError('INVALID_INPUT', cause, { remedy });
    }
    if (wrapping(proposed).length > 0 && letters.some(({ sourceGuess }) => sourceGuess !== null)) {
      throw new WeirError('INVALID_INPUT', `${describeWrapping(reading)}. Nobody has confirmed that.`, { remedy });
    }
    const unnamed = letters.filter(({ source }) => source === null).length;
    if (unnamed > 0) {
      const verb = unnamed === 1 ? 'names' : 'name';
      throw new WeirError('INVALID_INPUT', `${unnamed.toLocaleString('en')} of the letters ${verb} no source.`, {
        hint: 'Name a target, mark the queue with its source, or group by source and choose the others.',
      });
    }
    const lost = letters.filter(({ source }) => missingSources.has(source!));
    if (lost[0]) {
      const name = JSON.stringify(lost[0].source!.slice(0, 200));
      const cause = `The origin of ${counted(lost.length, 'letter')} is no ${topic.vocabulary.topic} that Weir can find. The first is ${name}.`;
      throw new WeirError('TOPIC_NOT_FOUND', cause, {
        hint: 'Name a target, or group by source and choose the others.',
      });
    }
  }
}

/** Whether these letters go to their target only by a guess. */
export function guessOf(letters: readonly Letter[], namedTarget: string | undefined): SourceGuess | null {
  return namedTarget === undefined ? guessAmong(letters) : null;
}

export function envelopeFacts({ reader }: MessageSet): [string, string][] {
  return [...reader.readings.values()].flatMap(({ mark, counts }): [string, string][] =>
    counts.unwrapped > 0
      ? [['Envelopes', `opened, and the original in ${mark!.fields!.payload!.join(' or ')} is sent`]]
      : [],
  );
}

export function sourceWarnings(
  messageSet: MessageSet,
  due: readonly Letter[],
  { topic, subject, acknowledge }: ReplayOptions,
): string[] {
  return byReading(messageSet, due).flatMap(([reading, letters]) => {
    const { mark, proposed, counts } = reading;
    const guessed = topic === undefined ? letters.filter(({ sourceGuess }) => sourceGuess !== null) : [];
    const guesses = [...Map.groupBy(guessed, ({ sourceGuess }) => sourceGuess)].map(([guess, members]) => {
      const targets = [...new Set(members.map(({ source }) => source))].slice(0, 10).join(', ');
      const basis =
        guess === 'name'
          ? "Only the queue's name suggests it"
          : `It comes from ${originFields(proposed).join(' or ')}, which nobody has confirmed`;
      const stake = acknowledge === undefined ? '' : ' They are acknowledged even if the guess is wrong.';
      return `The target of ${counted(members.length, 'letter')} is a guess: ${targets}. ${basis}.${stake} Mark the queue to settle it.`;
    });
    const others = [
      subject === undefined &&
        guessed.length === 0 &&
        counts.guessedSubjects > 0 &&
        `The copies' subjects are a guess. They come from ${originFields(proposed).join(' or ')}, which nobody has confirmed.`,
      wrapping(proposed).length > 0 && `${describeWrapping(reading)}. Until a mark confirms that, they are sent whole.`,
      topic === undefined &&
        counts.fromOtherThanMarked > 0 &&
        `The queue is marked as coming from ${mark?.source}, but for ${counted(counts.fromOtherThanMarked, 'letter')} of it ${originFields(proposed).join(' or ')} says otherwise. The mark counts.`,
      mark?.fields?.payload?.length &&
        counts.notUnwrapped > 0 &&
        `The queue has ${counted(counts.notUnwrapped, 'letter')} without an envelope. Such a letter is sent as it is.`,
    ];
    return letters.length === 0 ? [] : [...guesses, ...others.filter((warning) => typeof warning === 'string')];
  });
}
