const MAX_ENTRIES = 64;

/** Remembers results by the JSON of their input, since every block of a scan brings its own copy of the same one. */
export function cached<Input, Result>(make: (input: Input) => Result): (input: Input) => Result {
  const results = new Map<string, Result>();
  return (input) => {
    const key = JSON.stringify(input);
    const known = results.get(key);
    if (known !== undefined) return known;
    if (results.size >= MAX_ENTRIES) results.clear();
    const result = make(input);
    results.set(key, result);
    return result;
  };
}
