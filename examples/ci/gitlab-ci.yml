# Save as .gitlab-ci.yml. Set the CI variable PAYLAB_SOURCE to where you have paylab from: git+https://...@COMMIT.
# A job in an unprivileged container can make no network namespace, so the target is not cut off; paylab says so.
stages: [test, merge]

.paylab:
  image: python:3.11-bookworm
  before_script:
    - python -m venv /opt/paylab
    - /opt/paylab/bin/pip install -q "$PAYLAB_SOURCE"
    - ln -s /opt/paylab/bin/paylab /usr/local/bin/paylab

shard:
  extends: .paylab
  stage: test
  parallel: 3
  variables:
    # paylab downloads Toxiproxy's release, and checks its checksum.
    PAYLAB_DOWNLOAD_TOXIPROXY: "1"
  script:
    # Install what your target needs here.
    - paylab run -c paylab.yaml --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "shards/$CI_NODE_INDEX"
  artifacts:
    when: always
    paths: [shards]

# Its exit code is that of the whole run.
merge:
  extends: .paylab
  stage: merge
  when: always
  script:
    - paylab merge shards/* --out evidence
  artifacts:
    when: always
    paths: [evidence]
    reports:
      junit: evidence/junit.xml
