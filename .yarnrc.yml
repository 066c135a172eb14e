nodeLinker: node-modules
enableTelemetry: false
enableScripts: false
