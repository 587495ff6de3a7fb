gpu = declare_dependency(dependencies: [proto, magic, openssl, pcre2, psl])
