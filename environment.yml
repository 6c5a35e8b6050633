# What `make dev` needs: the two servers, and the build tools of the C codecs.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - postgresql=17
  - seaweedfs=4.09 # 4.18 holds back writes for 15 s after every start, and no setting shortens that.
  - cmake
  - nasm
  - python=3.12
  - pip
