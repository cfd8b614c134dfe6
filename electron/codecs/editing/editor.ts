import { WeirError } from '../../../shared/model/errors.ts';
import type { ChainSpec, DecoderSpec } from '../../../shared/model/schema.ts';
import { splitKeyValue } from '../decoding/decoder.ts';
import { frameSizeOf } from '../decoding/registry.ts';
import { signedBytes } from '../encoding/scalars.ts';
import { binaryEditor, framedProtobufEditor } from './binary-editor.ts';
import { textEditor } from './text-editor.ts';
import type { Editor } from './text-editor.ts';

export type { Editor } from './text-editor.ts';

/** Edits the part of a stored value that `open` gives. `close` puts the changed part back. */
function framed(
  editor: Editor,
  open: (stored: Buffer) => Buffer | null,
  close: (stored: Buffer, changed: Buffer | null) => Buffer | null,
): Editor {
  function change(stored: Buffer | null, work: (value: Buffer | null) => Buffer | null): Buffer | null {
    if (!stored) throw new WeirError('INVALID_INPUT', 'It has no value to change.');
    return close(stored, work(open(stored)));
  }
  return {
    read: (stored, field) => editor.read(stored && open(stored), field),
    set: (stored, field, json) => change(stored, (value) => editor.set(value, field, json)),
    remove: (stored, field) => change(stored, (value) => editor.remove(value, field)),
    replace: (stored, text) => change(stored, (value) => editor.replace(value, text)),
  };
}

/** The key's bytes stay as they are. */
function besideKey(stored: Buffer, changed: Buffer | null): Buffer {
  const key = stored.subarray(0, -(4 + (splitKeyValue(stored).value?.length ?? 0)));
  return Buffer.concat([key, signedBytes(BigInt(changed?.length ?? -1), 4), changed ?? Buffer.alloc(0)]);
}

/** The stored frame stays, with its id, so an edit needs none from the decoding. */
async function chainEditor(spec: ChainSpec): Promise<Editor> {
  const [{ unwrapperOf }, { wrap }] = await Promise.all([
    import('../decoding/chain.ts'),
    import('../encoding/chain.ts'),
  ]);
  const { frame, data } = spec;
  const editor = await (frame && data.format === 'protobuf' ? framedProtobufEditor(frame.type, data) : editorOf(data));
  // A string within a chain shows as its JSON, so that is what replaces it.
  const replacer = data.format === 'primitive' ? await binaryEditor(data) : editor;
  const unwrap = unwrapperOf(spec);
  const close = (stored: Buffer | undefined, changed: Buffer | null): Buffer | null =>
    changed && wrap(spec, changed, stored);
  return {
    ...framed(editor, unwrap, close),
    replace(stored, text) {
      let inner: Buffer | null = null;
      try {
        inner = stored && unwrap(stored);
      } catch {
        // A value that does not fit its chain is what an edit is for, and it has no frame worth keeping.
      }
      return close(inner ? stored! : undefined, replacer.replace(inner, text));
    },
  };
}

async function editorOf(spec: DecoderSpec | undefined): Promise<Editor> {
  if (!spec || (spec.format === 'primitive' && spec.type === 'string')) return textEditor(false);
  if (spec.format === 'json') return textEditor(true);
  if (spec.format === 'chain') return chainEditor(spec);
  if (spec.format !== 'registry' || spec.type !== 'json') return binaryEditor(spec);
  return framed(
    textEditor(true),
    (stored) => stored.subarray(frameSizeOf(spec)),
    (stored, changed) => Buffer.concat([stored.subarray(0, frameSizeOf(spec)), changed!]),
  );
}

export async function compileEditor(spec: DecoderSpec | undefined, inlineKey: boolean): Promise<Editor> {
  const editor = await editorOf(spec);
  return inlineKey ? framed(editor, (stored) => splitKeyValue(stored).value, besideKey) : editor;
}
