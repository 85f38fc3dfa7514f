// How `make sdk` generates the TypeScript client. Node needs the extensions on its imports.
export default {
  input: './openapi.yaml',
  output: { path: 'build/sdk/src', importFileExtension: '.js' },
};
