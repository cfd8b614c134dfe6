/** A piece of a statement. Values stay apart from its text, and reach the server as parameters. */
export class Sql {
  readonly pieces: (string | { value: unknown })[];

  constructor(pieces: Sql['pieces']) {
    this.pieces = pieces;
  }

  compile(): { text: string; values: unknown[] } {
    const values: unknown[] = [];
    const texts = this.pieces.map((piece) => (typeof piece === 'string' ? piece : `$${values.push(piece.value)}`));
    return { text: texts.join(''), values };
  }
}

export function sql(texts: TemplateStringsArray, ...inserts: unknown[]): Sql {
  const piecesOf = (insert: unknown): Sql['pieces'] => (insert instanceof Sql ? insert.pieces : [{ value: insert }]);
  return new Sql(texts.flatMap((text, index) => (index === 0 ? [text] : [...piecesOf(inserts[index - 1]), text])));
}

export function identifier(...names: string[]): Sql {
  return new Sql([names.map((name) => `"${name.replaceAll('"', '""')}"`).join('.')]);
}

export function joined(conditions: Sql[], operator: 'AND' | 'OR'): Sql {
  return new Sql([
    '(',
    ...conditions.flatMap(({ pieces }, index) => (index ? [` ${operator} `, ...pieces] : pieces)),
    ')',
  ]);
}

/** Whether PostgreSQL's text can hold it. */
export function isStorable(text: string): boolean {
  return text.isWellFormed() && !text.includes('\0');
}

/** A timestamp as whole milliseconds since 1970. */
export function milliseconds(time: Sql): Sql {
  return sql`floor(extract(epoch FROM ${time}) * 1000)::float8`;
}

/** A timestamp in ISO 8601, with its microseconds. */
export function isoTime(time: Sql): Sql {
  return sql`to_char(${time} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`;
}
