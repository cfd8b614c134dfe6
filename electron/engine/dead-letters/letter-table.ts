import type { Topic } from '../../brokers/adapter.ts';
import { NumberColumn, RepeatingColumn, rowMaker, TextColumn } from './columns.ts';
import type { Journal } from './journal.ts';
import { transitionBy } from './journal-state.ts';
import type { JournalState } from './journal-state.ts';
import { journalId, positionIn, positionOf } from './letter.ts';
import type { Letter } from './letter.ts';
import { LetterMap } from './letter-map.ts';
import { TextIndex } from './text-index.ts';

/** Holds the letters of a set in little memory, and finds them by the ids that the journal has. */
export class LetterTable {
  readonly letters: Letter[] = [];
  readonly #makeRow = rowMaker<Omit<Letter, 'row'>>({
    storedIn: new RepeatingColumn(),
    part: new RepeatingColumn(),
    offset: new TextColumn('latin1'),
    time: new NumberColumn(),
    isPointer: new RepeatingColumn(),
    consumer: new RepeatingColumn(),
    reason: new RepeatingColumn(),
    attempts: new NumberColumn(),
    returnOf: new TextColumn('utf8'),
    source: new RepeatingColumn(),
    sourceGuess: new RepeatingColumn(),
    originOffset: new TextColumn('latin1'),
    originPart: new RepeatingColumn(),
    originTime: new NumberColumn(),
    original: new RepeatingColumn(),
    key: new TextColumn('latin1'),
    schema: new RepeatingColumn(),
    schemaAssumed: new RepeatingColumn(),
    at: new NumberColumn(),
    size: new NumberColumn(),
    journalState: new RepeatingColumn(),
    copyPosition: new TextColumn('utf8'),
    cameBack: new RepeatingColumn(),
  });
  /** Made when first needed, since a topic that was never replayed needs none. */
  #byId: TextIndex | undefined;
  readonly #topicNumbers = new Map<Topic, number>();

  add(letter: Omit<Letter, 'row'>): void {
    this.letters.push(this.#makeRow(letter));
    this.#byId = undefined;
  }

  /** By its `journalId`. */
  find(topic: Topic, id: string): Letter | undefined {
    const { letters } = this;
    this.#byId ??= new TextIndex(letters.length, (row) =>
      this.#keyOf(letters[row]!.storedIn, journalId(letters[row]!)),
    );
    const row = this.#byId.rowOf(this.#keyOf(topic, id));
    return row === undefined ? undefined : letters[row];
  }

  /**
   * Gives the topic's letters what its journal says, all at once, since a job may be looking at them. True if the journal
   * knows only letters of an earlier topic of the name.
   */
  async readJournal(topic: Topic, journal: Journal): Promise<boolean> {
    const states = new LetterMap<JournalState>();
    const copyPositions = new TextColumn<string | null>('utf8');
    const earlierLetters = await journal.read(({ fact, letters, positions }) => {
      const transition = transitionBy(fact);
      for (const [nth, id] of letters.entries()) {
        const letter = this.find(topic, id);
        if (!letter) continue;
        states.set(letter, transition(states.get(letter)));
        if (fact.state === 'sent') copyPositions.set(letter.row, positions?.[nth] || null);
      }
    });
    const earlierPositions = new Set(earlierLetters.values().map(positionIn));
    for (const letter of this.letters) {
      if (letter.storedIn !== topic) continue;
      letter.journalState = states.get(letter);
      letter.copyPosition = copyPositions.get(letter.row);
      // A copy's mark names only a position, so the one that came back was of the earlier topic's letter.
      if (!letter.journalState && letter.cameBack && earlierPositions.has(positionOf(letter))) letter.cameBack = false;
    }
    return earlierLetters.size > 0 && !this.letters.some((letter) => states.has(letter));
  }

  #keyOf(topic: Topic, id: string): string {
    if (!this.#topicNumbers.has(topic)) this.#topicNumbers.set(topic, this.#topicNumbers.size);
    return `${this.#topicNumbers.get(topic)} ${id}`;
  }
}
