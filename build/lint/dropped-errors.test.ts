import { RuleTester } from 'oxlint/plugins-dev';
import { describe, it } from 'vitest';
import { noDroppedError } from './dropped-errors.ts';

RuleTester.describe = describe;
RuleTester.it = it;

new RuleTester({ languageOptions: { sourceType: 'module' } }).run('no-dropped-error', noDroppedError, {
  valid: [
    "try { work(); } catch (error) { log.dropped('Could not work', error); }",
    "try { work(); } catch { throw new Error('Cannot work'); }",
    'try { work(); } catch {\n// The caller tries another way.\n}',
    "work().catch(log.drop('Could not work'));",
    '// It is awaited below.\nwork.catch(() => undefined);',
    "socket.on('close', () => undefined);",
    'const outcomes = await Promise.allSettled(all);',
  ],
  invalid: [
    'try { work(); } catch {}',
    'try { work(); } catch (error) { retry(); }',
    'work().catch(() => undefined);',
    'work().catch((_error) => []);',
    'work().then(done, () => false);',
    'const ignore = () => undefined;\nwork().catch(ignore);',
    "socket.on('error', () => {});",
    'await Promise.allSettled(all);',
    '// About the function.\nfunction run() {\nwork().catch(() => undefined);\n}',
  ].map((code) => ({ code, errors: 1 })),
});
