import { isAlias, isMap, isScalar, parseDocument, visit } from 'yaml';
import type { Alias, Document, Node, ParsedNode, YAMLError, YAMLMap } from 'yaml';

/** More than any real file has once its aliases are expanded, and few enough to refuse an alias bomb quickly. */
const MAX_VALUES = 50_000;
const MAX_CHARACTERS = 512 * 1024;
const MAX_DEPTH = 16;

/** `at` is an offset in the text. A scalar is kept as it was written, so that `007` and `1.10` lose nothing. */
export type Value = { at: number } & (
  | { type: 'scalar'; text: string | null }
  | { type: 'list'; items: Value[] }
  | { type: 'map'; fields: Map<string, YamlField> }
);

export interface YamlField {
  /** The offset of the field's name in the text. */
  at: number;
  value: Value;
}

export type Report = (at: number, message: string, suggestion?: string) => undefined;

const SYNTAX_ADVICE: Record<string, string> = {
  MULTIPLE_DOCS: 'A check file is one YAML document, and a second one starts here.',
  TAB_AS_INDENT: 'YAML is indented with spaces, not tabs.',
  BLOCK_AS_IMPLICIT_KEY: 'This is indented wrongly, or has a value with ": " that needs quotes around it.',
  MULTILINE_IMPLICIT_KEY: 'A field needs a colon and an ordinary space between its name and its value.',
  RESOURCE_EXHAUSTION: 'This is nested too deeply.',
};

class TooLarge extends Error {}

/** Each alias with the latest anchor of its name before it. */
function aliasTargets(document: Document): Map<Alias, Node | undefined> {
  const anchors = new Map<string, Node>();
  const targets = new Map<Alias, Node | undefined>();
  visit(document, {
    Node(_, node) {
      if (isAlias(node)) targets.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return targets;
}

/** The library's own conversion forgets where each value was written, which every mistake must name. */
function expand(document: Document.Parsed, report: Report): Value | undefined {
  const targets = aliasTargets(document);
  let [values, characters, reached] = [0, 0, 0];

  function fieldsOf({ items, range }: YAMLMap.Parsed, depth: number): Map<string, YamlField> {
    const own = new Map<string, YamlField>();
    const merged: [string, YamlField][] = [];
    for (const pair of items) {
      const key = valueOf(pair.key, range[0], depth);
      const value = valueOf(pair.value, key.at, depth);
      if (key.type !== 'scalar' || key.text === null) {
        report(key.at, 'The name of a field is missing here.');
      } else if (key.text === '<<') {
        for (const source of value.type === 'list' ? value.items : [value]) {
          if (source.type === 'map') merged.push(...source.fields);
          else report(key.at, '"<<" takes the alias of a check, such as *orders.');
        }
      } else if (own.has(key.text)) {
        report(key.at, `"${key.text}" is given twice. If a new check starts here, put "- " before it.`);
      } else {
        own.set(key.text, { at: key.at, value });
      }
    }
    for (const [name, field] of merged) if (!own.has(name)) own.set(name, field);
    return own;
  }

  function valueOf(node: ParsedNode | null, near: number, depth: number): Value {
    const at = node?.range[0] ?? near;
    if (depth <= 3) reached = at;
    if (isScalar(node)) characters += node.source.length;
    if (++values > MAX_VALUES || characters > MAX_CHARACTERS || depth > MAX_DEPTH) throw new TooLarge();
    if (node === null) return { at, type: 'scalar', text: null };
    if (isAlias(node)) {
      const target = targets.get(node) as ParsedNode | undefined;
      if (target) return { ...valueOf(target, at, depth + 1), at };
      report(at, `No anchor &${node.source} comes before this alias.`);
      return { at, type: 'scalar', text: `*${node.source}` };
    }
    // YAML would take the "!" of an expression for a tag, and drop it silently.
    if (node.tag && node.tag !== 'tag:yaml.org,2002:str') report(at, 'A value that starts with "!" needs quotes.');
    if (isScalar(node)) return { at, type: 'scalar', text: node.value === null ? null : node.source };
    if (isMap(node)) return { at, type: 'map', fields: fieldsOf(node, depth + 1) };
    return { at, type: 'list', items: node.items.map((item) => valueOf(item, at, depth + 1)) };
  }

  try {
    return valueOf(document.contents, 0, 0);
  } catch (error) {
    if (!(error instanceof TooLarge)) throw error;
    report(reached, 'With its aliases written out, the file is too large or nested too deeply.');
    return undefined;
  }
}

/** The errors worth showing. One mistake makes the parser report many more in what follows. */
function causesAmong(errors: YAMLError[]): YAMLError[] {
  const tabs = errors.filter(({ code }) => code === 'TAB_AS_INDENT');
  if (tabs.length > 0) return tabs;
  return errors.filter(
    ({ code, pos }, index) => index === 0 || (code !== 'UNEXPECTED_TOKEN' && pos[0] !== errors[index - 1]?.pos[0]),
  );
}

/** Undefined where the text is not valid YAML. */
export function parseYaml(text: string, report: Report): Value | undefined {
  // The library compares every key of a map with every other, so repeats are found above instead.
  const document = parseDocument(text, { schema: 'core', uniqueKeys: false, prettyErrors: false });
  for (const { pos, code, message } of causesAmong(document.errors)) {
    report(pos[0], SYNTAX_ADVICE[code] ?? `This is not valid YAML: ${message}.`);
  }
  return document.errors.length > 0 ? undefined : expand(document, report);
}
