node_sources += files(
  'session.c',
)

node_sources += files(
  'digest.c',
  'dns/dns.c',
  'dns/eve.c',
  'dns/message.c',
  'ftp/data.c',
  'ftp/ftp.c',
  'pieces.c',
  'probes.c',
  'protocols.c',
  'recognise.c',
  'smtp/mail.c',
  'smtp/mime.c',
  'smtp/smtp.c',
  'ssh.c',
  'tls/certificate.c',
  'tls/handshake.c',
  'tls/hello.c',
  'tls/tls.c',
  'transfer.c',
)
