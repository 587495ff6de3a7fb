net = declare_dependency(dependencies: [proto, event, openssl])
