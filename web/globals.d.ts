// What the page uses and TypeScript's own library does not declare.

/** Chart.js 3, which index.html loads. */
declare const Chart: any;

interface JSON {
  rawJSON(text: string): { rawJSON: string };
  isRawJSON(value: unknown): value is { rawJSON: string };
  parse(
    text: string,
    reviver: (name: string, value: any, context: { source: string }) => unknown,
  ): any;
}
