import { z } from 'zod';

export type FileUse = 'read' | 'write';

/** A file that its user has chosen for one session and one use. Operations take this, and never a path. */
export interface GrantedFile {
  handle: string;
  /** For people: the path as it was chosen. The engine goes by the handle alone. */
  label: string;
}

export const fileSchema = z.object({ handle: z.string().min(1).max(100) }, 'must be a handle to a chosen file');
export type FileInput = z.infer<typeof fileSchema>;
